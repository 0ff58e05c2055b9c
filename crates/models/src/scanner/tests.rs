use super::*;

fn names(text: &str) -> Result<String, String> {
    Ok(Vec::from_iter(Model::split(text, None)?.ctes.iter().map(Cte::name)).join(" "))
}

/// The CTEs that are not unchanged.
fn changed(a: &str, b: &str, syntax: Option<Syntax>) -> String {
    let [a, b] = [a, b].map(|text| Model::split(text, syntax).unwrap());
    let told = changes(&a, &b).into_iter().filter(|it| it.change != Change::Unchanged);
    Vec::from_iter(told.map(|it| format!("{}:{:?}", it.name, it.change))).join(" ")
}

const MODELS: &[(&str, &str)] = &[
    ("select 1", ""),
    ("select now()::timestamp with time zone, * from (with a as (select 1) table a) t", ""),
    ("{{ dbt_utils.union_relations([ref('a'), ref('b')]) }}", ""),
    ("\u{feff}WITH a AS (select 1), B as(select 2)select * from b;", "a B"),
    ("-- with x as (\n/* ) /* ( */ with */ with a as (select ')' -- )\n) select 1", "a"),
    ("with a as (select $$)$$, $x$ $$ ) $x$, $1, a$b$, E'\\')', '\\') select 1", "a"),
    ("with a as (select 'it\\'s )' // can't, won't\n) select 1", "a"),
    ("with a as (select '''it's''', \"(\" # can't (\n) select 1", "a"),
    ("with \"My \"\"CTE\"\"\" as (select 1), `b c` as (select 2) select 1", "My \"CTE\" b c"),
    ("with recursive a(n, m) as not materialized (select 1), b as (select 2) table a", "a b"),
    ("with recursive as (select 1) select 1", "recursive"),
    ("with recursive a(n) using key (n) as (select 1) from a", "a"),
    ("with a as (table t) search depth first by x, y set o, b as (select 2) table a", "a b"),
    ("with a as (table t) cycle x, y set c using p, b as (select 2) table a", "a b"),
    ("with a as (with inner_one as (select 1) select * from inner_one) select 1", "a"),
    ("(with a as (select 1) select * from a)", "a"),
    ("create table t with (fillfactor = 70) as with a as (select 1) select 1", "a"),
    ("{{ config(x={'a': {'b': 'with )}}'}}) }} {# it's ( #} with a as (select 1) select 1", "a"),
    ("{% set q %} with x as (select ' {% endset %} with a as (select 1) select 1", "a"),
    ("{%- macro m() -%} select ( {%- endmacro %} with a as (select 1) select 1", "a"),
    ("with a as (select '{{ var('x', ')') }}', '{{1,2},{3,4}}', '{{a},{c}}') select 1", "a"),
    ("with a as (select {% raw %} '{{', {{ {% endraw %} 1) select 1", "a"),
    (
        "with {% for y in ys %} t_{{ y }} as (select 1), {% endfor %} b as (table t) table b",
        "t_{{ y }} b",
    ),
    ("with a as (select 1) {% if x %}, b as (select 2) {% endif %} select 1", "a b"),
    ("with {% if x %} a as (select 1) {% else %} a as (select 2) {% endif %} select 1", "a"),
    ("{{ simple_cte([('a', 'b')]) }}, final as (select 1) {{ audit('final') }}", "final"),
];

#[test]
fn ctes_are_found_whatever_stands_around_them() {
    for (text, wanted) in MODELS {
        assert_eq!(names(text).as_deref(), Ok(*wanted), "{text}");
    }
}

#[test]
fn an_error_names_its_line() {
    for (text, says) in [
        (" -- nothing", "line 1: there is no query"),
        ("with a as (\nselect 'open\n) select 1", "line 2: a string is not closed"),
        ("with a as (select 1),\nb as (select (2)\nselect 1", "line 2: a `(` is not closed"),
        ("with a as (select 1)\n) select 1", "line 2: a `)` closes nothing"),
        ("with a as (select 1)\n\nb as (select 2) select 1", "line 3: a comma is missing"),
        ("with a as (select 1),\nselect 1", "line 2: a CTE is due"),
        ("with", "line 1: a CTE is due"),
        ("with a as (select 1)\n;", "line 2: no query follows"),
        ("with a as (select 1),\nA as (select 2) select 1", "line 2: an earlier CTE"),
        ("\n{{ ref('a') select 1", "line 2: a Jinja `{{` is not closed"),
        ("{% set x %} select 1", "line 1: a Jinja block is not closed"),
        ("select 1 /* open", "line 1: a comment is not closed"),
    ] {
        assert!(names(text).is_err_and(|why| why.contains(says)), "{text}");
    }
}

#[test]
fn only_white_space_that_means_nothing_is_overlooked() {
    let changed = |a, b| {
        let [a, b] = [a, b].map(|body| format!("with c {body} select 1"));
        changed(&a, &b, None) == "c:Changed"
    };
    assert!(!changed("as (select 1, 2)", "as materialized (\r\n\tselect   1,\n 2\n)"));
    assert!(!changed("as (select 1 -- a b\n, 2)", "as (select 1 --  a  b \r\n\n , 2)"));
    assert!(!changed("as (select {{ f(1, 2) }})", "as (select {{  f(1,\n 2) }})"));
    assert!(changed("as (select 'a b')", "as (select 'a  b')"));
    assert!(changed("as (select \"a b\")", "as (select \"a  b\")"));
    assert!(changed("as (select {{ f('a b') }})", "as (select {{ f('a  b') }})"));
    assert!(changed("as (select 1 -- a\n + 2\n)", "as (select 1 -- a + 2\n)"));
    assert!(changed("as (select 1 /* a */)", "as (select 1 /* b */)"));
    assert!(changed("(x) as (select 1)", "(y) as (select 1)"));
}

#[test]
fn a_name_is_read_only_where_a_table_can_stand() {
    let reads = |body| {
        let [a, b] = [1, 2].map(|n| format!("with base as (select {n}), c as ({body}) select 1"));
        changed(&a, &b, None).contains("c:ReadsChanged")
    };
    for body in [
        "select * from BASE b",
        "select * from t, \"base\"",
        "select 1. from base",
        "select * from t left join u on f(x, y) = t.order, base where true",
        "select * from (t join (base cross join u) using (id))",
        "select (select max(x) from base), extract(day from (select d from t))",
        "select * from t where x in (table base)",
        "select distinct from base",
        "from base select x",
        "pivot base on x using sum(y)",
        "select * from t, lateral (select * from only base) l",
        "select * from {% if x %} t {% else %} base {% endif %}",
        "select * from {{ ref('t') }} t, base",
        "with base as (select * from base) select * from base",
        "select * from (with base as (select 1) table base) x join base on true",
    ] {
        assert!(reads(body), "{body}");
    }
    for body in [
        "select base, t.base, 1 as base from t order by x, base",
        "select * from raw.base, base.other, base(1)",
        "select * from t base join {{ ref('base') }} base using (base)",
        "select 'from base', extract(day from base), x is distinct from base -- from base\n",
        "select * from (select x, base from t) u where x in (1, base) group by x, base",
        "select x from t union select y, base from u",
        "with base as (select 1), d as (table base) select * from base",
        "with recursive base as (select 1 union select * from base) table base",
    ] {
        assert!(!reads(body), "{body}");
    }
}

#[test]
fn a_change_reaches_all_that_it_can() {
    for (a, b, wanted) in [
        (
            "with a as (select 1), b as (table a), c as (table b), d as (select 4) table c",
            "with a as (select 2), b as (table a), c as (table b), d as (select 4) table c",
            "a:Changed b:ReadsChanged c:ReadsChanged",
        ),
        (
            "with t as (select 1), b as (table t), c as (table u) table b",
            "with u as (select 1), b as (table t), c as (table u) table b",
            "u:New b:ReadsChanged c:ReadsChanged t:Removed",
        ),
        (
            "with a as (select 1), b as (table a) table b",
            "with b as (table a), a as (select 1) table b",
            "b:ReadsChanged",
        ),
        (
            "with recursive a as (table b), b as (select 1) table a",
            "with recursive a as (table b), b as (select 2) table a",
            "a:ReadsChanged b:Changed",
        ),
        (
            "{{ config(n=1) }} with a as (select '{{ n }}'), b as (select 1), c as (table a) table c",
            "{{ config(n=2) }} with a as (select '{{ n }}'), b as (select 1), c as (table a) table c",
            "a:ReadsChanged c:ReadsChanged",
        ),
        (
            "with a as (select {{ m }}), {% set n = 1 %} b as (select {{ n }}) table b",
            "with a as (select {{ m }}), {% set n = 2 %} b as (select {{ n }}) table b",
            "b:ReadsChanged",
        ),
        ("with A as (select 1) table a", "with \"a\" as (select 1) select 2", ""),
    ] {
        assert_eq!(changed(a, b, None), wanted, "{b}");
    }
}

#[test]
fn letter_case_is_the_warehouses() {
    let upper = Syntax { fold: Some(str::to_ascii_uppercase), ..Syntax::STANDARD };
    let model = |name| format!("with {name} as (select 1) select 1");
    assert_eq!(changed(&model("a"), &model("\"A\""), Some(upper)), "");
    assert_eq!(changed(&model("a"), &model("\"a\""), Some(upper)), "a:New a:Removed");
}

#[test]
fn a_side_keeps_what_its_cte_may_need() {
    let side = |text, name| {
        let model = Model::split(text, None).unwrap();
        model.select_from(model.find(name).unwrap())
    };
    assert_eq!(
        side("-- m\nwith a as (select 1), \"B\" as (table a), c as (select 3) table c", "b"),
        "-- m\nwith a as (select 1), \"B\" as (table a)\nselect * from \"B\""
    );
    assert_eq!(
        side("(with recursive a as (table b), b as (select 1), c as (select 3) table c)", "a"),
        "(with recursive a as (table b), b as (select 1)\nselect * from a)"
    );
}

#[test]
fn no_splice_of_two_models_panics_or_differs_from_itself() {
    let mut random = fastrand::Rng::with_seed(6);
    let mut piece = |from_the_start: bool| {
        let text = MODELS[random.usize(..MODELS.len())].0;
        let (start, end) = text.split_at(text.floor_char_boundary(random.usize(..=text.len())));
        if from_the_start { start } else { end }
    };
    for _ in 0..10_000 {
        let text = [piece(true), piece(false)].concat();
        if let Ok(model) = Model::split(&text, None) {
            assert_eq!(changed(&text, &text, None), "", "{text}");
            model.ctes.iter().for_each(|cte| drop(model.select_from(cte)));
        }
    }
}
