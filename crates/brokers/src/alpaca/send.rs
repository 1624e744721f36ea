//! Turns a request into calls.

use checkrein_kernel::{
    Admitted, Answer, Bracket, NewOrder, OrderId, OrderKind, Request, TimeInForce,
};
use checkrein_market::{Contract, Kind, Price, Side, Time};
use checkrein_net::{self as net, Method, escape};
use serde_json::{Value, json};

use super::{
    account::Account,
    api::{Errand, accepted, parse},
    exits::{Exit, Regrouping},
    orders::{Book, Piece, paired_stop},
    wire::{self, Class, Status},
};
use crate::remote::{CallError, Tags};

/// The calls for one request.
pub(super) struct Sending<'a> {
    pub(super) errand: Errand<'a>,
    tags: &'a Tags,
    answers: &'a mut Vec<wire::Order>,
    /// With a count, it makes the tag of a replacement unique.
    stamp: Time,
    marks: usize,
}

fn refused<T>(why: &str) -> Result<T, CallError> {
    Err(CallError::Refused(why.into()))
}

impl Account {
    pub(super) fn carry_out(&mut self, admitted: &Admitted) -> Answer {
        let request = *admitted.request();
        let book = match request {
            Request::Place(new) if new.id.is_entry() || new.kind == OrderKind::Market => {
                Book::default()
            }
            // Were other exits in its way, the broker would say so.
            Request::Place(_) => self.fresh_book().unwrap_or_default(),
            _ => match self.fresh_book() {
                Ok(book) => book,
                Err(error) => return error.answer(admitted.intent()),
            },
        };
        let Self { alpaca, tags, catalog, answers, .. } = self;
        alpaca.trading.line.order(admitted, |timeout| {
            let (errand, marks) = (Errand::new(&alpaca.trading, timeout), book.len());
            let mut sending = Sending { errand, tags, answers, stamp: admitted.expires(), marks };
            match request {
                Request::Place(new) => match catalog.get(new.contract.symbol).kind {
                    Kind::Stock => sending.place_stock(&new, &book),
                    Kind::Option => sending.place_option(&new),
                    Kind::Future => refused("Alpaca trades no futures"),
                },
                Request::Amend { order, size, kind } => {
                    let bracket = admitted.intent().terms.map(|terms| terms.bracket);
                    sending.amend(order, size, kind, bracket.unwrap_or_default(), &book)
                }
                Request::Cancel { order } => sending.cancel(order, &book),
            }
        })
    }
}

/// The fields that every new order has.
pub(super) fn terms(
    contract: Contract,
    side: Side,
    size: u32,
    kind: OrderKind,
    lasts: bool,
) -> Value {
    let body = json!({
        "symbol": contract.symbol, "side": side, "qty": size.to_string(), "type": kind.name(),
        "time_in_force": if lasts { "gtc" } else { "day" },
    });
    with(body, priced(kind))
}

/// The field that holds the price of such an order.
pub(super) fn priced(kind: OrderKind) -> Value {
    match kind {
        OrderKind::Market => json!({}),
        OrderKind::Limit(price) => json!({"limit_price": price.to_string()}),
        OrderKind::Stop(price) => json!({"stop_price": price.to_string()}),
    }
}

pub(super) fn with(mut body: Value, more: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (body.as_object_mut(), more) {
        fields.extend(more);
    }
    body
}

pub(super) fn path(piece: &Piece) -> String {
    format!("/v2/orders/{}", escape(&piece.order.id))
}

impl Sending<'_> {
    /// A tag that no earlier order for `id` has had.
    pub(super) fn new_tag(&mut self, id: OrderId, paired_stop: Option<OrderId>) -> String {
        self.marks += 1;
        let tag = format!("{}.{:x}-{}", self.tags.of(id), self.stamp.millis(), self.marks);
        paired_stop.iter().fold(tag, |tag, stop| format!("{tag}.{stop}"))
    }

    pub(super) fn post(&mut self, body: Value, tag: String) -> Result<(), CallError> {
        let body = with(body, json!({"client_order_id": tag}));
        self.submit(&net::Request::post("/v2/orders", &body))
    }

    fn submit(&mut self, request: &net::Request) -> Result<(), CallError> {
        let response = self.errand.call(request)?;
        self.answers.push(parse(&response)?);
        Ok(())
    }

    /// Alpaca takes a leg only as a price, so a distance counts from the entry's reference.
    fn place_stock(&mut self, new: &NewOrder, book: &Book) -> Result<(), CallError> {
        let NewOrder { id, contract, side, size, kind, bracket, reference, .. } = *new;
        let is_rival = |piece: &Piece| piece.order.kind().name() != kind.name();
        if book.resting_exits(contract).any(is_rival) {
            let added = Exit { id, kind, size };
            return Regrouping::of(book, contract, side).with(added).carry_out(self, false);
        }
        let leg = |name: &str, kind: fn(Price) -> OrderKind, at: Option<Price>| {
            at.map(|at| json!({name: priced(kind(at))}))
        };
        let stop = leg("stop_loss", OrderKind::Stop, bracket.stop_from(reference, side));
        let target = leg("take_profit", OrderKind::Limit, bracket.target_from(reference, side));
        let legs: Vec<_> = stop.into_iter().chain(target).collect();
        let class = ["simple", "oto", "bracket"].get(legs.len());
        let lasts = !legs.is_empty() || new.time_in_force == TimeInForce::Gtc;
        let body = with(terms(contract, side, size, kind, lasts), json!({"order_class": class}));
        self.post(legs.into_iter().fold(body, with), self.tags.of(id))
    }

    /// The intent keeps a sale from ever writing an option.
    fn place_option(&mut self, new: &NewOrder) -> Result<(), CallError> {
        if !new.bracket.is_empty() || matches!(new.kind, OrderKind::Stop(_)) {
            return refused(
                "Alpaca holds no stop or bracket on an option; give the brackets as prices of the underlying",
            );
        }
        let intent = if new.side == Side::Buy { "buy_to_open" } else { "sell_to_close" };
        let body = terms(new.contract, new.side, new.size, new.kind, false);
        self.post(with(body, json!({"position_intent": intent})), self.tags.of(new.id))
    }

    /// `bracket` is that of an entry.
    fn amend(
        &mut self,
        id: OrderId,
        size: u32,
        kind: OrderKind,
        bracket: Bracket,
        book: &Book,
    ) -> Result<(), CallError> {
        let live: Vec<_> = book.of(id).filter(|piece| piece.is_live()).collect();
        let size = size.saturating_sub(book.filled(id));
        let traded = live.first().and_then(|piece| piece.order.traded()).filter(|_| size > 0);
        let Some((symbol, side)) = traded else { return refused("the order is no longer working") };
        let is_plain = |piece: &Piece| {
            piece.order.order_class == Class::Simple && piece.order.filled_qty.whole() == 0
        };
        match *live {
            [piece] if is_plain(piece) => {
                self.patch(id, piece, with(priced(kind), json!({"qty": size.to_string()})))
            }
            [entry] if id.is_entry() && (book.filled(id), size) == (0, entry.order.remaining()) => {
                self.reprice((id, entry), side, kind, bracket, book)
            }
            _ if id.is_entry() => refused(
                "Alpaca cannot resize an entry that has legs, or change one that has partly filled; cancel it and place another",
            ),
            _ if size == live.iter().map(|piece| piece.order.remaining()).sum::<u32>() => {
                let moved = live.iter().filter(|piece| piece.order.kind() != kind);
                self.move_all(moved.map(|&piece| (id, piece, kind)))
            }
            _ => Regrouping::of(book, symbol.into(), side)
                .with(Exit { id, kind, size })
                .carry_out(self, true),
        }
    }

    /// Moves an entry, and with it the legs that are a distance from it. Whichever way brings the
    /// stop nearer goes first, so that stopping halfway never adds risk.
    fn reprice(
        &mut self,
        (id, entry): (OrderId, &Piece),
        side: Side,
        kind: OrderKind,
        bracket: Bracket,
        book: &Book,
    ) -> Result<(), CallError> {
        let Some((old, new)) = entry.order.kind().price().zip(kind.price()) else {
            return refused("a market order has no price");
        };
        let legs = [
            (id.stop_leg(), bracket.stop_from(new, side).map(OrderKind::Stop)),
            (id.target_leg(), bracket.target_from(new, side).map(OrderKind::Limit)),
        ];
        let legs = legs
            .into_iter()
            .filter_map(|(leg, kind)| Some((leg, book.of(leg).find(|it| it.is_live())?, kind?)));
        let mut moves: Vec<_> =
            legs.filter(|(_, piece, kind)| piece.order.kind() != *kind).collect();
        let is_dearer = (new - old) * side.sign() > Price::ZERO;
        moves.insert(if is_dearer { moves.len() } else { 0 }, (id, entry, kind));
        self.move_all(moves)
    }

    fn move_all<'p>(
        &mut self,
        moves: impl IntoIterator<Item = (OrderId, &'p Piece, OrderKind)>,
    ) -> Result<(), CallError> {
        moves.into_iter().enumerate().try_for_each(|(done, (id, piece, kind))| {
            self.patch(id, piece, priced(kind)).map_err(|error| unclear_if(done > 0, error))
        })
    }

    /// The order that comes of it may yet lose to a fill of the old one, which the next list shows.
    fn patch(&mut self, id: OrderId, piece: &Piece, change: Value) -> Result<(), CallError> {
        let tag = self.new_tag(id, paired_stop(&piece.order.client_order_id));
        let body = with(change, json!({"client_order_id": tag}));
        self.submit(&net::Request::new(Method::PATCH, &path(piece)).json(&body))
    }

    /// Cancelling one of a pair cancels the other, and the duties then put a stop back.
    fn cancel(&mut self, id: OrderId, book: &Book) -> Result<(), CallError> {
        let mut pieces = book.of(id);
        if !pieces.clone().any(Piece::is_live) {
            return match pieces.any(|piece| piece.order.status == Status::Canceled) {
                true => Ok(()),
                false => refused("the order is not working"),
            };
        }
        let live = pieces.filter(|piece| piece.is_live());
        live.enumerate()
            .try_for_each(|(done, it)| self.delete(it).map_err(|error| unclear_if(done > 0, error)))
    }

    pub(super) fn delete(&mut self, piece: &Piece) -> Result<(), CallError> {
        let response = self.errand.call(&net::Request::new(Method::DELETE, &path(piece)))?;
        match response.status {
            204 => Ok(()),
            // Its pair may just have taken it along.
            422 if matches!(
                self.look_at(piece).map(|it| it.status),
                Ok(Status::Canceled | Status::PendingCancel)
            ) =>
            {
                Ok(())
            }
            _ => accepted(&response).and(Err(CallError::garbled())),
        }
    }

    pub(super) fn look_at(&mut self, piece: &Piece) -> Result<wire::Order, CallError> {
        parse(&self.errand.call(&net::Request::get(&path(piece)))?)
    }
}

/// A refusal says that nothing happened, which is untrue once an earlier call has taken effect.
pub(super) fn unclear_if(has_acted: bool, error: CallError) -> CallError {
    if has_acted {
        CallError::Unclear(format!("it was carried out only in part: {error}"))
    } else {
        error
    }
}
