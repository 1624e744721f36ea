//! Finds our hook in a list of groups, any of which may also hold the owner's hooks.

use serde_json::Value;

/// Removes each hook with `mark` in it, and each group that this empties. Returns whether what
/// went differed from `ours`, the group as we write it.
pub(super) fn take_out(groups: &mut Vec<Value>, ours: &Value, mark: &str) -> bool {
    let mut was_edited = false;
    groups.retain_mut(|group| {
        let is_ours = group == ours;
        let Some(Value::Array(hooks)) = group.get_mut("hooks") else { return true };
        let taken: Vec<_> = hooks.extract_if(.., |hook| hook.to_string().contains(mark)).collect();
        let is_emptied = hooks.is_empty() && !taken.is_empty();
        was_edited |= taken.iter().any(|hook| Some(hook) != ours.pointer("/hooks/0"));
        was_edited |= is_emptied && !is_ours;
        !is_emptied
    });
    was_edited
}

/// Adds `ours`. If it shared a group in `found` that limits it in no way, it goes back there,
/// since Codex trusts a hook by its position.
pub(super) fn put_in(groups: &mut Vec<Value>, found: Option<&Value>, ours: &Value, mark: &str) {
    let unlimited = |group: &&Value| group.as_object().is_some_and(|keys| keys.len() == 1);
    for group in found.and_then(Value::as_array).into_iter().flatten().filter(unlimited) {
        let mut rest = vec![group.clone()];
        let is_intact = !take_out(&mut rest, ours, mark) && !rest.contains(group);
        if let Some(place) = groups.iter_mut().find(|other| is_intact && rest.contains(other)) {
            place.clone_from(group);
            return;
        }
    }
    groups.push(ours.clone());
}
