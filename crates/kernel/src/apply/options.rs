//! Carries one trade through the contracts that it rolls into.

use checkrein_market::Money;

use crate::{
    Closing, ExitReason, Fill, OptionChange, OptionTrade, OrderId, Position, Roll, RollLeg,
    Rolling, State, TicketId, Trade,
};

impl RollLeg {
    fn add(&mut self, fill: &Fill, size: u32) -> Money {
        let value = fill.point_value.value(fill.price, size.into());
        (self.size, self.value) = (self.size.saturating_add(size), self.value + value);
        value
    }
}

impl State {
    #[cold]
    pub(super) fn change_option(&mut self, change: &OptionChange) -> Option<Trade> {
        match *change {
            OptionChange::Began(ref option) => self.begin_option(option),
            OptionChange::RollBegan { entry, roll, ticket } => self.begin_roll(entry, roll, ticket),
            OptionChange::RollEnded { entry } => return self.end_roll(entry),
            OptionChange::Ended { entry } => self.options.retain(|option| option.entry != entry),
        }
        None
    }

    fn option_mut(&mut self, entry: OrderId) -> Option<&mut OptionTrade> {
        self.options.iter_mut().find(|option| option.entry == entry)
    }

    /// An entry that adds to a trade can only tighten its stop.
    fn begin_option(&mut self, new: &OptionTrade) {
        let Some(known) = self.options.iter_mut().find(|it| it.contract == new.contract) else {
            return self.options.push(new.clone());
        };
        let stops = known.stop.into_iter().chain(new.stop);
        known.stop = stops.max_by_key(|&stop| stop * new.side.sign());
        known.target = known.target.or(new.target);
        known.approved &= new.approved && new.rules == known.rules;
    }

    pub(super) fn note_asked(&mut self, roll: &Roll) {
        let option = self.options.iter_mut().find(|option| option.contract == roll.from);
        option.into_iter().for_each(|option| option.asked = Some(roll.at));
    }

    fn begin_roll(&mut self, entry: OrderId, roll: Roll, approved: Option<TicketId>) {
        let ticket = approved.and_then(|id| self.ticket(id)).copied();
        self.tickets.retain(|ticket| Some(ticket.id) != approved);
        let Some(position) = self.position_mut(roll.from) else { return };
        position.closing = Some(Closing { keep: 0, reason: ExitReason::Roll, paused_until: None });
        let rolling = Rolling { roll, parked: None, exit_rules: position.exit_rules, ticket };
        if let Some(option) = self.option_mut(entry) {
            (option.rolling, option.asked) = (Some(rolling), None);
        }
    }

    fn end_roll(&mut self, entry: OrderId) -> Option<Trade> {
        let option = self.option_mut(entry)?;
        let Rolling { roll, parked, .. } = option.rolling.take()?;
        option.rolls.extend((roll.bought.size > 0).then_some(roll));
        parked.inspect(|trade| self.score(trade.net(), trade.exit.map_or(roll.at, |(at, _)| at)))
    }

    /// Notes `size` units of a roll's sale. Returns whether a roll goes on with the trade.
    #[cold]
    pub(super) fn sell_for_roll(&mut self, fill: &Fill, size: u32, done: Option<Trade>) -> bool {
        let mut rolls = self.options.iter_mut().filter_map(|option| option.rolling.as_mut());
        let Some(rolling) = rolls.find(|rolling| rolling.roll.from == fill.contract) else {
            return false;
        };
        rolling.roll.sold.add(fill, size);
        rolling.parked = done;
        true
    }

    /// Takes a roll's purchase into the trade that it continues. `None` if there is no such trade.
    #[cold]
    pub(super) fn buy_for_roll(&mut self, fill: &Fill) -> Option<()> {
        let entry = self.roll_into(fill.contract)?.0.entry;
        if self.position(fill.contract).is_none() {
            self.resume(entry, fill)?;
        }
        let option = self.option_mut(entry).filter(|option| option.contract == fill.contract)?;
        let Roll { sold, bought, .. } = &mut option.rolling.as_mut()?.roll;
        let value = bought.add(fill, fill.size);
        // What was sold and is never bought back has left the trade, at the price of that sale.
        let fetched = sold.value.share(fill.size.into(), sold.size.max(1).into());
        let position = self.position_mut(fill.contract)?;
        position.lot.trade(fill.units(), fill.price);
        position.last_added = fill.at;
        position.trade.exit_value -= value;
        position.trade.roll_credits += fetched - value;
        position.trade.fees += fill.fee;
        Some(())
    }

    /// Moves a parked trade into an empty position, which the fill is about to be added to.
    fn resume(&mut self, entry: OrderId, fill: &Fill) -> Option<()> {
        let contract = fill.contract;
        let option = self.option_mut(entry)?;
        let rolling = option.rolling.as_mut()?;
        let (trade, exit_rules) =
            (Trade { contract, ..rolling.parked.take()? }, rolling.exit_rules);
        option.contract = contract;
        self.positions.push(Position { trade, exit_rules, ..Position::opened_by(fill, None) });
        Some(())
    }
}
