//! The scanner of SQL and dbt models, on any text. A NUL parts two versions.
//!
//! It may not panic, a model may not differ from itself, and every CTE must be paired just once.

#![no_main]

use diffgate_models::{Change, Model, changes};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (a, b) = text.split_once('\0').unwrap_or((text, text));
    let (Ok(a), Ok(b)) = (Model::split(a, None), Model::split(b, None)) else { return };
    assert!(changes(&a, &a).iter().all(|it| it.change == Change::Unchanged));
    let paired = changes(&a, &b);
    for (side, model) in [&a, &b].into_iter().enumerate() {
        assert_eq!(paired.iter().filter(|it| it.ctes[side].is_some()).count(), model.ctes.len());
    }
    for cte in &a.ctes {
        assert!(a.find(cte.name()).is_some());
        assert!(a.select_from(cte).contains(&cte.written_name));
    }
});
