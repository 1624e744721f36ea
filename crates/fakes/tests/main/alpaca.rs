//! Alpaca, and what is peculiar to it.

use checkrein_fakes::Alpaca;

checkrein_fakes::contract_suite!(Alpaca);
checkrein_fakes::outside_suite!(Alpaca);
