#![cfg(test)]

mod effects;
mod limits;
mod table;

use ambit_commands::Place;

fn place() -> Place {
    Place {
        cwd: "/home/dev/shop".into(),
        project: "/home/dev/shop".into(),
        home: "/home/dev".into(),
    }
}
