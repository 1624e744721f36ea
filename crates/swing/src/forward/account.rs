//! Gives a forward test its account.

use checkrein_kernel::MandateFile;
use checkrein_store::Durability;
use checkrein_tools::{Context, Failure, fail};
use checkrein_trading::AccountRef;
use toml_edit::{DocumentMut, Item, Table, value};

use super::{ForwardTests, Start};

/// All that a new account takes from its model. What ties that one to a broker stays behind.
const COPIED: [&str; 8] = [
    "starting_balance",
    "instruments",
    "options_on",
    "calendar",
    "limits",
    "discipline",
    "fills",
    "tickets",
];
/// For the copy of a real account, whose mandate names no balance.
const USUAL_BALANCE: i64 = 50_000;

/// The name of the account, which is added to the mandate unless the owner named one.
pub(super) fn prepare(
    context: &mut Context,
    tests: &ForwardTests,
    terms: &Start,
    is_nightly: bool,
) -> Result<String, Failure> {
    let file = match context.harness()?.mandate()? {
        (file, None) => file,
        (_, Some(broken)) => return Err(broken.into()),
    };
    let Some(named) = terms.account else {
        let model = tests.trading_account(&file, terms.like).map_err(|why| {
            Failure(format!("{why}. Say with --like whose limits the test should copy"))
        })?;
        return add(context, &file, model, &format!("forward-{}", terms.strategy.name), is_nightly);
    };
    let (name, mandate) = AccountRef::Name(named).find(&file)?;
    if mandate.is_real() {
        fail!("{name} is a real account; leave out --account, and a paper one is added");
    }
    if let Some(test) = tests.running().find(|test| test.account == name) {
        fail!("{name} is kept for the forward test of {}", test.strategy);
    }
    if mandate.needs_approval() != is_nightly {
        let (does, mend) =
            if is_nightly { ("needs", "add it") } else { ("cannot use", "remove it") };
        fail!("this test {does} approval = \"each\" in [accounts.{name}]; {mend}");
    }
    Ok(name.to_owned())
}

fn add(
    context: &mut Context,
    file: &MandateFile,
    model: &str,
    stem: &str,
    is_nightly: bool,
) -> Result<String, Failure> {
    let home = context.home()?;
    let path = home.mandate();
    let bytes = home.disk().read(&path, MandateFile::LIMIT)?.unwrap_or_default();
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    // A ledger outlives its account's table, and must not become the new test's.
    let is_free = |name: &String| !file.accounts.contains_key(name) && !home.account(name).exists();
    let numbered = (2..).map(|number| format!("{stem}-{number}"));
    let name = std::iter::once(stem.to_owned()).chain(numbered).find(is_free).unwrap_or_default();
    let id = file.accounts.values().map(|mandate| mandate.id).max().unwrap_or(0) + 1;
    let mut table = Table::new();
    table.insert("id", value(i64::try_from(id)?));
    table.insert("broker", value("paper"));
    table.insert("starting_balance", value(USUAL_BALANCE));
    if is_nightly {
        // A night's entry can only wait for the open as a ticket.
        table.insert("approval", value("each"));
    }
    let document: DocumentMut = text.parse()?;
    let model = document.get("accounts").and_then(|accounts| accounts.get(model));
    table.extend(COPIED.into_iter().filter_map(|key| Some((key, model?.get(key)?.clone()))));
    let (mut accounts, mut added) = (Table::new(), DocumentMut::new());
    accounts.set_implicit(true);
    accounts.insert(&name, Item::Table(table));
    added.insert("accounts", Item::Table(accounts));
    let text = format!("{}\n\n# Added by `checkrein forward start`.\n{added}", text.trim_end());
    context.harness()?.check_mandate(text.as_bytes(), &path)?;
    home.disk().write(&path, text.as_bytes(), Durability::Synced)?;
    Ok(name)
}
