//! A call as it arrives at a server, from a caller who has yet to be identified.
//!
//! 1. The role is the server's own, if it was started with one, and the one that a proof names.
//!    The tool must be open to both.
//! 2. With neither, a tool that only some roles may call does nothing but reduce exposure.
//! 3. Every call leaves one line in the audit log.

use serde_json::{Map, Value, json};

use crate::{
    Context, Failure, Output, PROOF, Proofs, Tool,
    audit::{Line, Log, Source, Verdict},
    proof::Unproven,
};

impl Tool {
    /// Its schema as a host sees it. A host may hold the hook's rewritten arguments against this.
    pub fn served_schema(&self) -> Map<String, Value> {
        let mut schema = self.schema();
        let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
        if let Some(properties) = properties.filter(|_| self.is_privileged()) {
            let proof = json!({"type": "string", "description": "Leave out; the hook adds it"});
            properties.insert(PROOF.into(), proof);
        }
        schema
    }

    pub fn serve(&self, context: &mut Context, mut arguments: Map<String, Value>) -> Output {
        let home = context.options().home.clone();
        let proof = Proofs::of(&home).spend(self.name, &mut arguments);
        let (caller, unproven) =
            (proof.as_ref().ok().map(|proof| proof.caller.clone()), proof.as_ref().err().copied());
        let role = caller.as_ref().and_then(|caller| caller.role).or(context.role());
        let snippet = serde_json::to_string(&arguments).ok();
        (context.grant, context.caller) = (proof.ok().and_then(|proof| proof.grant), role);
        let answer = match (self.require(role).and(self.require(context.role())), role) {
            (Err(why), _) => Ok(self.error(&why.0)),
            (Ok(()), None) if self.is_privileged() => {
                self.answer_unproven(context, arguments, unproven.unwrap_or(Unproven::Absent))
            }
            (Ok(()), _) => self.answer(context, arguments, self.run),
        };
        (context.grant, context.caller) = (None, None);
        let (verdict, output) = match answer {
            Ok(output) if output.is_error => (Verdict::Refused, output),
            Ok(output) => (Verdict::Allowed, output),
            Err(why) => (Verdict::Failed, self.error(&why.0)),
        };
        let mut line = Line::new(Source::Server, "tool");
        (line.session, line.agent) =
            caller.map_or((None, None), |caller| (Some(caller.session), caller.agent));
        (line.role, line.tool, line.snippet) = (role, Some(self.name.into()), snippet);
        (line.verdict, line.reason) = (verdict, output.is_error.then(|| output.text.clone()));
        Log::of(&home).write(line);
        output
    }

    fn answer_unproven(
        &self,
        context: &mut Context,
        arguments: Map<String, Value>,
        lack: Unproven,
    ) -> Result<Output, Failure> {
        match self.exit_only {
            Some(run) => {
                self.answer(context, arguments, |context, arguments| run(context, arguments, lack))
            }
            None => Ok(self.error(&lack.text())),
        }
    }
}
