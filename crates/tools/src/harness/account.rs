//! A prop attempt's progress.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::{
    Context, Failure, Server, show,
    table::{Call, Reply},
};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct CombineStatus {
    /// Its name or id; by default the only prop account
    #[schemars(length(max = 64))]
    account: Option<String>,
}

impl Call for CombineStatus {
    const NAME: &str = "combine_status";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str =
        "A prop attempt's balance, floor, cushion and progress, and what the next entry may risk.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let (file, _) = context.harness()?.mandate()?;
        let mut props = file.accounts.iter().filter(|(_, mandate)| mandate.prop.is_some());
        let only_prop = props.next().filter(|_| props.next().is_none());
        let account = self.account.as_ref().or(only_prop.map(|(name, _)| name));
        let turn = context.harness()?.turn(account.map(String::as_str).into())?;
        let view = turn.view();
        let Some(prop) = &view.prop else {
            let text = format!(
                "Account {} has no prop attempt. The owner starts one with `checkrein combine start`.",
                turn.name()
            );
            return Ok(Reply::new(text, json!({"account": turn.name(), "attempt": null})));
        };
        let may_enter = prop.standing == checkrein_kernel::Standing::Running
            && !prop.done_for_today
            && !view.halted
            && view.tripped.is_none();
        let next = if may_enter {
            format!("The next entry may risk {}.", view.risk_budget)
        } else {
            format!("No entries now ({}).", show::authority(&view))
        };
        let json = json!({"account": turn.name(), "attempt": prop, "mayEnter": may_enter, "budget": view.risk_budget});
        Ok(Reply::new(format!("{}\n{next}", show::prop(prop)), json))
    }
}
