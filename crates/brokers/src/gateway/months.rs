//! Contracts as ProjectX spells them: `CON.F.US.EP.U26` is `ES:2026-09`.

use checkrein_market::{Contract, Date, Month, Time};

const PREFIX: &str = "CON.F.US.";
const MONTHS: &str = "FGHJKMNQUVXZ";
/// The exchange's roots, and the gateway's where they differ.
const ROOTS: [(&str, &str); 10] = [
    ("ES", "EP"),
    ("NQ", "ENQ"),
    ("CL", "CLE"),
    ("MCL", "MCLE"),
    ("GC", "GCE"),
    ("SI", "SIE"),
    ("NG", "NGE"),
    ("6E", "EU6"),
    ("ZN", "TYA"),
    ("ZB", "USA"),
];

/// `None` without a month.
pub(crate) fn id_of(contract: Contract) -> Option<String> {
    let (symbol, day) = (contract.symbol.as_str(), contract.month?.first_day());
    let root = ROOTS.iter().find(|(ours, _)| *ours == symbol).map_or(symbol, |(_, theirs)| theirs);
    let letter = MONTHS.chars().nth(usize::try_from(day.month() - 1).ok()?)?;
    Some(format!("{PREFIX}{root}.{letter}{:02}", day.year() % 100))
}

pub(crate) fn contract_of(id: &str) -> Option<Contract> {
    let (root, month) = id.strip_prefix(PREFIX)?.rsplit_once('.')?;
    let symbol = ROOTS.iter().find(|(_, theirs)| *theirs == root).map_or(root, |(ours, _)| ours);
    let (letter, year) = month.split_at_checked(1)?;
    let year = year.parse::<u8>().ok().filter(|_| year.len() == 2)?;
    Some(Contract {
        symbol: symbol.parse().ok()?,
        month: Some(month_of(letter, 2000 + i16::from(year))?),
    })
}

/// The future that an exchange's name such as `MNQZ6` means around `now`.
pub(crate) fn month_named(name: &str, now: Time) -> Option<Contract> {
    let (rest, digit) = name.split_at_checked(name.len().checked_sub(1)?)?;
    let (symbol, letter) = rest.split_at_checked(rest.len().checked_sub(1)?)?;
    let (last_year, digit) = (now.utc_date().year() - 1, digit.parse::<i16>().ok()?);
    let year = last_year + (digit - last_year).rem_euclid(10);
    Some(Contract { symbol: symbol.parse().ok()?, month: Some(month_of(letter, year)?) })
}

fn month_of(letter: &str, year: i16) -> Option<Month> {
    let month = i8::try_from(MONTHS.find(letter)? + 1).ok()?;
    Date::new(year, month, 1).ok().map(Month::of)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_contract_has_one_spelling_each_way() {
        let pairs =
            [("ES:2026-09", "EP.U26"), ("MNQ:2027-03", "MNQ.H27"), ("6E:2030-12", "EU6.Z30")];
        for (ours, theirs) in pairs {
            let (ours, theirs) = (ours.parse().ok(), format!("{PREFIX}{theirs}"));

            assert_eq!(contract_of(&theirs), ours);
            assert_eq!(ours.and_then(id_of), Some(theirs));
        }
        assert_eq!(["CON.F.US.EP.A26", "CON.F.US.EP.", "AAPL"].map(contract_of), [None; 3]);
    }

    #[test]
    fn a_names_digit_means_the_year_that_is_near() {
        let late_2029 = Time::from_date(Date::constant(2029, 12, 20));

        assert_eq!(month_named("MNQH0", late_2029), "MNQ:2030-03".parse().ok());
        assert_eq!(month_named("MNQZ9", late_2029), "MNQ:2029-12".parse().ok());
        assert_eq!(month_named("AAPL", late_2029), None);
    }
}
