//! A number of bytes, as people write it.

use std::str::FromStr;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Size(pub u64);

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Size, Self::Err> {
        const WRONG: &str = "give a size such as 512MiB or 2GiB";
        let number = text.trim().trim_end_matches(char::is_alphabetic);
        let unit: f64 = match text.trim()[number.len()..].to_lowercase().as_str() {
            "" | "b" => 1.0,
            "kb" => 1e3,
            "mb" => 1e6,
            "gb" => 1e9,
            "tb" => 1e12,
            "k" | "ki" | "kib" => 1024.0,
            "m" | "mi" | "mib" => 1024_f64.powi(2),
            "g" | "gi" | "gib" => 1024_f64.powi(3),
            "t" | "ti" | "tib" => 1024_f64.powi(4),
            _ => return Err(WRONG),
        };
        let bytes = number.trim().parse::<f64>().map_err(|_| WRONG)? * unit;
        if (1.0..1e18).contains(&bytes) { Ok(Size(bytes as u64)) } else { Err(WRONG) }
    }
}

/// A size, or 0 for none at all.
pub struct Allowance(pub u64);

impl FromStr for Allowance {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Allowance, Self::Err> {
        if text.trim() == "0" {
            Ok(Allowance(0))
        } else {
            text.parse().map(|Size(it)| Allowance(it))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes() {
        for (text, bytes) in [("512MiB", 512 << 20), ("1.5 Gi", 3 << 29), ("2kb", 2000), ("7", 7)] {
            assert_eq!(text.parse(), Ok(Size(bytes)));
        }
        for text in ["", "MiB", "-1GiB", "0", "12 parsecs", "nan", "1e30"] {
            assert!(text.parse::<Size>().is_err(), "{text}");
        }
    }
}
