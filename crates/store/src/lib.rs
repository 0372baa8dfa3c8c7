//! Ambit's SQL, migrations, vault and database drivers.
