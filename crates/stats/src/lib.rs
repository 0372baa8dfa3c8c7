//! The statistics behind licenses and confidence bands. Everything here is pure, and no input
//! causes a panic or a NaN.

mod calibration;
mod drift;
mod quantile;
mod rate;
mod surge;

pub use calibration::{Calibration, CurvePoint};
pub use drift::{Drift, drift};
pub use quantile::quantile;
pub use rate::{Interval, Rate, gap};
pub use surge::Surge;
