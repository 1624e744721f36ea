//! Serves the fake ProjectX, for trying commands by hand. Each line of input is a new price of MNQ.

use std::io::{self, Write};

use checkrein_fakes::ProjectX;

fn main() -> io::Result<()> {
    let fake = ProjectX::around_the_clock();
    writeln!(io::stdout(), "{}\n{}\n{}", fake.server.url(), ProjectX::USER, ProjectX::KEY)?;
    for line in io::stdin().lines() {
        line?.trim().parse().into_iter().for_each(|price| fake.book().trade_at("MNQ", price));
    }
    Ok(())
}
