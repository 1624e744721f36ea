//! A made-up market, for when the owner has brought no bars. It predicts nothing.

use checkrein_market::{Bar, Bars, BarsError, Columns, Date, Duration, Instrument, Timeframe};

/// Steps of the walk within each bar, whose extremes become its high and low.
const STEPS: u32 = 6;

/// One-minute bars for every session in `days`. The same arguments give the same bars on every
/// machine, so only arithmetic that IEEE 754 fixes exactly is used.
pub fn generate(
    instrument: &Instrument,
    days: impl Iterator<Item = Date>,
    seed: u64,
) -> Result<Bars, BarsError> {
    let family = instrument.micro_of.unwrap_or(instrument.symbol);
    let seed = family
        .as_str()
        .bytes()
        .fold(seed, |seed, byte| seed.wrapping_mul(131).wrapping_add(byte.into()));
    let mut walk = Walk {
        random: fastrand::Rng::with_seed(seed),
        price: typical_price(family.as_str()),
        drift: 0.0,
        mood: 1.0,
    };
    let on_tick =
        |price: f64| (instrument.tick * (price / instrument.tick.to_f64()).round() as i64).to_f64();
    let mut columns = Columns::default();
    for session in days.filter_map(|day| instrument.calendar.session(day)) {
        let regular = instrument.calendar.regular_hours(session.day);
        walk.step(6.0);
        let minutes =
            std::iter::successors(Some(session.open), |&time| Some(time + Duration::minutes(1)));
        for time in minutes.take_while(|&time| time < session.close) {
            // Busiest at the open, and quiet outside regular hours.
            let since_open =
                regular.filter(|hours| hours.contains(time)).map(|hours| time - hours.open);
            let activity =
                since_open.map_or(0.45, |since| 1.0 + 1.2 / (1.0 + since.millis() as f64 / 1.8e6));
            walk.turn();
            let open = walk.price;
            let (high, low) = (0..STEPS)
                .map(|_| walk.step(activity))
                .fold((open, open), |(high, low), price| (high.max(price), low.min(price)));
            let [open, high, low, close] = [open, high, low, walk.price].map(on_tick);
            let volume =
                (activity * activity * walk.mood * (400.0 + 900.0 * walk.random.f64())).ceil();
            columns.push(Bar { time, open, high, low, close, volume });
        }
    }
    Bars::new(Timeframe::MINUTE, columns)
}

struct Walk {
    random: fastrand::Rng,
    price: f64,
    /// Lasts about two hours, which makes trends and ranges.
    drift: f64,
    /// Makes calm and wild stretches.
    mood: f64,
}

impl Walk {
    /// Close to a standard normal draw.
    fn noise(&mut self) -> f64 {
        2.0 * (self.random.f64() + self.random.f64() + self.random.f64()) - 3.0
    }

    fn turn(&mut self) {
        if self.random.u32(..120) == 0 {
            self.drift = 0.02 * self.noise();
        }
        self.mood = (0.99 * self.mood + 0.01 + 0.03 * self.noise()).clamp(0.4, 2.5);
    }

    fn step(&mut self, activity: f64) -> f64 {
        self.price *= 1.0 + 1.2e-4 * activity * self.mood * (self.drift + self.noise());
        self.price
    }
}

/// Near enough to the real thing that ticks, fees and limits keep their proportions.
fn typical_price(family: &str) -> f64 {
    match family {
        "YM" => 43_000.0,
        "NQ" => 21_500.0,
        "ES" => 6_000.0,
        "GC" => 2_700.0,
        "RTY" => 2_250.0,
        "SPY" | "QQQ" => 550.0,
        "CL" => 72.0,
        "SI" => 30.0,
        "NG" => 3.5,
        "6E" => 1.05,
        _ => 110.0,
    }
}
