//! The fake gateway's endpoints, logins and rate limits.

use std::collections::BTreeMap;

use checkrein_market::{Duration, Money, Time, Timeframe};
use serde_json::{Value, json};

use super::{
    Book, ProjectX,
    book::{OPEN, Refusal, stamp},
};
use crate::{Call, Reply, Switchboard};

const TOKEN_LIFE: Duration = Duration::hours(24);
/// The gateway may give fewer than were asked for.
const LARGEST_PAGE: usize = 50;

#[derive(Debug, Default)]
pub(super) struct Sessions {
    /// Each token's session, and when it was issued.
    tokens: BTreeMap<String, (usize, Time)>,
    issued: usize,
    /// The one session that may have hubs.
    pub(super) streaming: Option<usize>,
    pub(super) logouts: usize,
    /// Of bars, and of all else.
    calls: [Vec<Time>; 2],
    throttled: usize,
}

impl Book {
    /// Every token stops working.
    pub fn end_sessions(&mut self) {
        self.sessions.tokens.clear();
    }

    /// How often a session's hubs were logged out by another's.
    pub fn logouts(&self) -> usize {
        self.sessions.logouts
    }

    /// How many calls went over a rate limit.
    pub fn throttled(&self) -> usize {
        self.sessions.throttled
    }

    pub(super) fn session_of(&self, token: &str) -> Option<usize> {
        let found = self
            .sessions
            .tokens
            .get(token)
            .filter(|&&(_, issued)| self.now() - issued < TOKEN_LIFE);
        found.map(|&(session, _)| session)
    }

    pub(super) fn issue(&mut self, session: Option<usize>) -> String {
        let number = self.sessions.issued + 1;
        let token = format!("eyJPLANTED.token{number}.signature");
        self.sessions.tokens.insert(token.clone(), (session.unwrap_or(number), self.now()));
        self.sessions.issued = number;
        token
    }

    pub(super) fn answer(&mut self, call: &Call, board: &Switchboard) -> Reply {
        let (path, body) = (call.path.trim_start_matches("/api/"), &call.body);
        let token = call.header("authorization").trim_start_matches("Bearer ");
        if call.method != "POST"
            || !(body.is_null() || call.header("content-type") == "application/json")
        {
            board.violate(format!("{path} takes JSON by POST"));
        }
        if self.is_over_rate(path) {
            return Reply::status(429);
        }
        let payload = match (path, self.session_of(token)) {
            ("Auth/loginKey", _)
                if *body == json!({"userName": ProjectX::USER, "apiKey": ProjectX::KEY}) =>
            {
                Ok(json!({"token": self.issue(None)}))
            }
            ("Auth/loginKey", _) => Err((3, "")),
            (_, None) => return Reply::status(401),
            ("Auth/validate", session) => {
                self.sessions.tokens.remove(token);
                Ok(json!({"newToken": self.issue(session)}))
            }
            _ => self.serve(path, body, board),
        };
        Reply::ok(envelope(payload))
    }

    pub(super) fn is_over_rate(&mut self, path: &str) -> bool {
        let (class, most, seconds) =
            if path == "History/retrieveBars" { (0, 50, 30) } else { (1, 200, 60) };
        let (now, calls) = (self.now(), &mut self.sessions.calls[class]);
        calls.retain(|&call| now - call < Duration::seconds(seconds));
        let is_over = calls.len() >= most;
        calls.extend((!is_over).then_some(now));
        self.sessions.throttled += usize::from(is_over);
        is_over
    }

    pub(super) fn serve(
        &mut self,
        path: &str,
        body: &Value,
        board: &Switchboard,
    ) -> Result<Value, Refusal> {
        let account =
            body.get("filter").unwrap_or(body).get("accountId").cloned().unwrap_or_default();
        if !account.is_null() && account != ProjectX::COMBINE && account != ProjectX::PRACTICE {
            return Err((1, ""));
        }
        let own = |rows: Vec<Value>| rows.into_iter().filter(|row| row["accountId"] == account);
        let since = |row: &Value| time(&row["creationTimestamp"]) >= time(&body["startTimestamp"]);
        let orders = own(self.orders.iter().map(|order| self.row(order)).collect());
        let contracts = self.markets.iter().map(|market| &market.row);
        Ok(match path {
            "Account/search" => json!({"accounts": self.accounts()}),
            "Contract/search" => {
                let text = body["searchText"].as_str().unwrap();
                json!({"contracts": Vec::from_iter(contracts.filter(|row| row["name"].as_str().unwrap().contains(text)))})
            }
            "Contract/searchById" => {
                json!({"contract": contracts.into_iter().find(|row| row["id"] == body["contractId"]).ok_or((1, ""))?})
            }
            "History/retrieveBars" => json!({"bars": self.bars(body)?}),
            "Order/place" => json!({"orderId": self.place(body)?}),
            "Order/modify" => self.modify(body).map(|()| json!({}))?,
            "Order/cancel" => self.cancel(body).map(|()| json!({}))?,
            "Order/searchOpen" => {
                json!({"orders": Vec::from_iter(orders.filter(|row| row["status"] == OPEN))})
            }
            "Order/search" => json!({"orders": Vec::from_iter(orders.filter(since))}),
            "Order/v2/query" => {
                let statuses = body["filter"]["statuses"].as_array().unwrap();
                let rows: Vec<_> = orders.filter(|row| statuses.contains(&row["status"])).collect();
                let [offset, size] =
                    ["pageOffset", "pageSize"].map(|key| body[key].as_u64().unwrap() as usize);
                let page: Vec<_> = rows.iter().skip(offset).take(size.min(LARGEST_PAGE)).collect();
                json!({"orders": page, "totalCount": rows.len()})
            }
            "Position/searchOpen" => {
                json!({"positions": Vec::from_iter(own(self.old_positions.clone().unwrap_or(self.positions())))})
            }
            "Trade/search" => {
                let trades = vec![self.trades.clone(); 1 + usize::from(self.scrambles)].concat();
                json!({"trades": Vec::from_iter(own(trades).filter(since).rev())})
            }
            // The close endpoints are among these: they make an order with no tag, and leave the legs.
            _ => {
                board.violate(format!("{path} should never be called"));
                json!({})
            }
        })
    }

    fn accounts(&self) -> [Value; 2] {
        [(ProjectX::COMBINE, "50KTC-V2-1001"), (ProjectX::PRACTICE, "PRAC-V2-1002")].map(|(id, name)| {
            let balance = Money::new(50_000, 0) + self.gain(id);
            json!({"id": id, "name": name, "balance": balance, "canTrade": true, "isVisible": true, "simulated": true})
        })
    }

    /// Newest first, with nothing to mark an unfinished one. A daily bar has its session's open.
    fn bars(&self, request: &Value) -> Result<Vec<Value>, Refusal> {
        let market =
            self.markets.iter().find(|market| request["contractId"] == market.id).ok_or((1, ""))?;
        let unit =
            [1, 60, 3600, 86_400, 604_800].get(request["unit"].as_u64().unwrap() as usize - 1);
        let seconds = unit.ok_or((2, ""))? * request["unitNumber"].as_u64().unwrap() as u32;
        let timeframe = Timeframe::seconds(seconds).ok_or((3, ""))?;
        let limit = request["limit"]
            .as_u64()
            .filter(|limit| (1..=20_000).contains(limit))
            .ok_or((4, ""))?;
        let (now, end) = (self.now(), time(&request["endTime"]) + Duration::from_millis(1));
        let bars =
            market.prices.bars(self.calendar, timeframe, time(&request["startTime"])..end, now);
        let row = |bar: checkrein_market::Bar| {
            let (opens, closes) = self.calendar.bar_span(bar.time, timeframe);
            let row = json!({"t": opens, "o": bar.open, "h": bar.high, "l": bar.low, "c": bar.close, "v": 100});
            (closes <= now || request["includePartialBar"] == true).then_some(row)
        };
        // The limit trims the end that a careless client would least expect.
        Ok(bars
            .into_iter()
            .take(limit as usize)
            .filter_map(row)
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
            .collect())
    }

    /// MNQ's or ES's whole quote.
    pub(super) fn quote(&self, id: &Value) -> Option<Value> {
        let (at, last) =
            self.markets.iter().find(|market| *id == market.id)?.prices.last(self.now());
        Some(
            json!({"lastPrice": last, "bestBid": last, "bestAsk": last, "volume": 100, "timestamp": stamp(at)}),
        )
    }
}

/// A refusal comes as HTTP 200 too.
pub(super) fn envelope(payload: Result<Value, Refusal>) -> Value {
    let (code, message) = payload.as_ref().err().copied().unwrap_or_default();
    let mut reply = payload.unwrap_or(json!({}));
    (reply["success"], reply["errorCode"]) = (json!(code == 0), json!(code));
    reply["errorMessage"] = json!(Some(message).filter(|message| !message.is_empty()));
    reply
}

fn time(text: &Value) -> Time {
    text.as_str().unwrap().parse().unwrap()
}
