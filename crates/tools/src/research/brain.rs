//! Changes a Brain, in a turn that the owner began for that.

use checkrein_research::{
    Name,
    trail::{BrainAction, Record},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::{
    Context, Failure, Grant, NOT_GRANTED, Role, Server, fail,
    table::{Call, Reply},
};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct BrainChange {
    #[schemars(with = "String", extend("enum" = ["install", "activate", "rollback", "deactivate"]))]
    action: BrainAction,
    #[schemars(with = "String")]
    name: Name,
}

impl Call for BrainChange {
    const NAME: &str = "brain_change";
    const SERVER: Server = Server::Research;
    const ABOUT: &str = "Installs brains/NAME, or changes which version is active. It works once, in a turn that the owner began with `$checkrein-brain ACTION NAME`.";
    const ROLES: &[Role] = &[Role::HeadManager];
    const READ_ONLY: bool = false;

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let change = match context.grant.take() {
            Some(Grant::Brain(change))
                if (change.action, &change.name) == (self.action, &self.name) =>
            {
                change
            }
            _ => fail!("{NOT_GRANTED}"),
        };
        let brain = context.trail()?.change_brain(&change)?;
        Ok(Reply::new(changed(self.action, &brain), json!({"id": brain.id, "hash": brain.hash})))
    }
}

/// What was done, in words.
pub fn changed(action: BrainAction, Record { id, title, hash, .. }: &Record) -> String {
    let brain = format!("Version {} of {title} ({id}, hash {})", id.version(), hash.short());
    match action {
        BrainAction::Install => {
            format!("{brain} is installed. Runs can use it once it is activated.")
        }
        BrainAction::Activate | BrainAction::Rollback => format!("{brain} is active."),
        BrainAction::Deactivate => format!("{brain} is no longer active."),
    }
}
