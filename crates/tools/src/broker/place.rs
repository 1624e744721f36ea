//! A new order.

use checkrein_kernel::{Action, Bracket, Level, OrderKind, Proposal, TimeInForce};
use checkrein_market::{Contract, Price, Side, StrategyName};
use checkrein_trading::{AccountRef, Actor, Ask, Turn};
use schemars::JsonSchema;
use serde::Deserialize;

use super::outcome::act;
use crate::{
    Context, Failure, Role, Server, fail, research,
    table::{Call, Reply},
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PlaceOrder {
    account_id: u64,
    /// MNQ for the front month, MNQ:2027-03, AAPL, or an OCC option symbol
    #[schemars(with = "String")]
    contract_id: Contract,
    #[schemars(with = "String", extend("enum" = ["buy", "sell"]))]
    side: Side,
    #[serde(rename = "type")]
    kind: Type,
    #[schemars(range(min = 1))]
    size: u32,
    /// For a limit order
    #[schemars(with = "Option<f64>")]
    limit_price: Option<Price>,
    /// For a stop order
    #[schemars(with = "Option<f64>")]
    stop_price: Option<Price>,
    /// Needed to enter a future or a short
    stop_loss_bracket: Option<Leg>,
    take_profit_bracket: Option<Leg>,
    /// day by default. Stops and targets always last until cancelled
    #[schemars(with = "Option<String>", extend("enum" = ["day", "gtc"]))]
    time_in_force: Option<TimeInForce>,
    /// Repeating it returns the first result, and never sends a second order
    #[schemars(length(min = 1, max = 100))]
    request_id: Option<String>,
    /// The same as requestId
    #[schemars(length(min = 1, max = 100))]
    custom_tag: Option<String>,
    /// Why. Begin with setup:<strategy> to attribute the trade and have its exits managed
    #[schemars(length(min = 1, max = 2000))]
    rationale: String,
    /// The id of the research artifact that it rests on
    #[schemars(length(max = 40))]
    artifact: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Type {
    Market,
    Limit,
    Stop,
}

#[derive(Deserialize, JsonSchema)]
struct Leg {
    /// From the fill
    #[schemars(range(min = 1))]
    ticks: Option<u32>,
    /// In place of ticks
    #[schemars(with = "Option<f64>")]
    price: Option<Price>,
    /// For an option: a price of its underlying
    #[schemars(with = "Option<f64>")]
    underlying: Option<Price>,
    #[serde(rename = "type")]
    kind: Option<Type>,
}

impl Leg {
    fn level(&self, name: &str, kind: (Type, &str), tick: Price) -> Result<Level, Failure> {
        match (self.ticks, self.price, self.underlying) {
            _ if self.kind.is_some_and(|given| given != kind.0) => {
                fail!("{name}.type must be {}", kind.1)
            }
            (Some(ticks), None, None) => Ok(Level::Distance(tick * ticks.into())),
            (None, Some(price), None) => Ok(Level::Price(price)),
            (None, None, Some(price)) => Ok(Level::Underlying(price)),
            _ => fail!("{name} takes either ticks or price, or for an option, underlying"),
        }
    }
}

impl PlaceOrder {
    /// A market order is valued at our quote, so a price that comes with one is dropped.
    fn kind(&self) -> Result<OrderKind, Failure> {
        match (self.kind, self.limit_price, self.stop_price) {
            (Type::Market, _, None) => Ok(OrderKind::Market),
            (Type::Limit, Some(price), None) => Ok(OrderKind::Limit(price)),
            (Type::Stop, None, Some(price)) => Ok(OrderKind::Stop(price)),
            (Type::Market, ..) => {
                fail!("a market order takes no stopPrice; to protect it, give stopLossBracket")
            }
            (Type::Limit, ..) => fail!("a limit order takes limitPrice and no stopPrice"),
            (Type::Stop, ..) => fail!("a stop order takes stopPrice and no limitPrice"),
        }
    }

    fn bracket(&self, tick: Price) -> Result<Bracket, Failure> {
        let stop = self
            .stop_loss_bracket
            .as_ref()
            .map(|leg| leg.level("stopLossBracket", (Type::Stop, "stop"), tick));
        let target = self
            .take_profit_bracket
            .as_ref()
            .map(|leg| leg.level("takeProfitBracket", (Type::Limit, "limit"), tick));
        Ok(Bracket { stop: stop.transpose()?, target: target.transpose()? })
    }

    /// The only thing that is read from the rationale.
    fn setup(&self) -> Result<Option<StrategyName>, Failure> {
        let rationale = self.rationale.to_lowercase();
        let Some(rest) = rationale.trim_start().strip_prefix("setup:") else { return Ok(None) };
        let name = rest
            .trim_start()
            .split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '-'))
            .next();
        name.unwrap_or_default().parse().map(Some).map_err(Failure::about("the rationale's setup"))
    }

    /// Takes the account's turn, and says what is asked of it.
    pub(super) fn begin(self, context: &mut Context) -> Result<(Turn<'_>, Ask), Failure> {
        let (kind, setup) = (self.kind()?, self.setup()?);
        let cited = self.artifact.as_deref().map(|id| research::citation(context, id)).transpose();
        let turn = context.harness()?.turn(AccountRef::Id(self.account_id))?;
        let instrument = turn.catalog().get(self.contract_id.symbol);
        if self.contract_id.month.is_some() && instrument.expiry.is_none() {
            fail!("{} has no months; give the symbol alone", instrument.symbol);
        }
        let proposal = Proposal {
            bracket: self.bracket(instrument.tick)?,
            time_in_force: self.time_in_force.unwrap_or_default(),
            setup,
            ..Proposal::new(
                turn.resolve(self.contract_id, Some(self.side)),
                self.side,
                self.size,
                kind,
            )
        };
        // An exit never waits on research.
        let artifact = match cited {
            Err(why) if !turn.state().is_exit(&proposal) => fail!("artifact: {why}"),
            cited => cited.unwrap_or_default().map(Box::new),
        };
        let (action, request_id) = (Action::Place(proposal), self.request_id.or(self.custom_tag));
        Ok((
            turn,
            Ask { by: Actor::Agent, action, rationale: self.rationale, request_id, artifact },
        ))
    }
}

impl Call for PlaceOrder {
    const NAME: &str = "place_order";
    const SERVER: Server = Server::Broker;
    const ABOUT: &str = "Places an order through the gate. It is an exit if it opposes a position, and otherwise an entry. Take the arguments from order_plan.";
    const ROLES: &[Role] = &[Role::Executor];
    const READ_ONLY: bool = false;

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let (mut turn, ask) = self.begin(context)?;
        Ok(act(&mut turn, &ask))
    }
}
