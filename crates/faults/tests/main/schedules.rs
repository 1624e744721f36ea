use checkrein_faults::{run, story};

#[test]
fn seeded_schedules_meet_every_fault_and_keep_every_promise() {
    let (tally, failures) = run(0..300);

    if let Some(failure) = failures.first() {
        panic!("{}\n{failure}", story(failure.seed));
    }
    assert_eq!(tally.unexercised(), [""; 0], "\n{tally}");
}

#[test]
fn a_seed_tells_the_same_story_every_time() {
    assert_eq!(story(7), story(7));
    assert_ne!(story(7), story(8));
}
