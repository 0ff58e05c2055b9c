//! What a scanner must know of a warehouse's SQL: how it quotes, comments and tells names apart.

/// How one warehouse quotes, comments and tells names apart.
#[derive(Clone, Copy)]
pub struct Syntax {
    /// In every string, and not only in `E'...'`.
    pub backslash_escapes: bool,
    pub double_quotes_hold_text: bool,
    /// Whether `r'C:\'` is whole. In BigQuery's raw strings, a backslash still guards a quote.
    pub raw_strings: bool,
    pub triple_quotes: bool,
    pub dollar_quotes: bool,
    pub line_comments: &'static [&'static str],
    pub comments_nest: bool,
    /// What a name that is not quoted stands for. `None` where letter case does not matter.
    pub fold: Option<fn(&str) -> String>,
    /// Where no dbt is about, `'{{a}}'` is an array or someone's text.
    pub jinja_in_strings: bool,
}

impl Syntax {
    pub const STANDARD: Syntax = Syntax {
        backslash_escapes: false,
        double_quotes_hold_text: false,
        raw_strings: false,
        triple_quotes: false,
        dollar_quotes: true,
        line_comments: &["--"],
        comments_nest: true,
        fold: None,
        jinja_in_strings: true,
    };

    pub const LIKE_MYSQL: Syntax = Syntax {
        backslash_escapes: true,
        double_quotes_hold_text: true,
        dollar_quotes: false,
        line_comments: &["--", "#"],
        comments_nest: false,
        ..Syntax::STANDARD
    };

    pub const LIKE_SNOWFLAKE: Syntax = Syntax {
        backslash_escapes: true,
        line_comments: &["--", "//"],
        comments_nest: false,
        ..Syntax::STANDARD
    };

    /// For SQL whose warehouse is not known, in the order in which to try them.
    pub(super) const GUESSES: [Syntax; 3] = [
        Syntax::STANDARD,
        Syntax::LIKE_SNOWFLAKE,
        Syntax { triple_quotes: true, ..Syntax::LIKE_MYSQL },
    ];
}

/// A CTE's or a table's name, without its quotes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Name {
    pub text: String,
    pub is_quoted: bool,
}

impl Name {
    pub fn new(written: &str) -> Name {
        let unquoted = ["\"", "`"].into_iter().find_map(|quote| {
            Some(written.strip_prefix(quote)?.strip_suffix(quote)?.replace(&quote.repeat(2), quote))
        });
        Name { is_quoted: unquoted.is_some(), text: unquoted.unwrap_or_else(|| written.into()) }
    }

    /// The same for any two names that some warehouse takes as one.
    pub fn loose(&self) -> String {
        self.text.to_lowercase()
    }

    pub fn key(&self, syntax: &Syntax) -> String {
        match syntax.fold {
            _ if self.is_quoted => self.text.clone(),
            Some(fold) => fold(&self.text),
            None => self.loose(),
        }
    }
}
