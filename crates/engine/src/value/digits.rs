//! Reading decimal digits eight at a time, in one machine word.

pub(crate) const POWERS_OF_TEN: [i128; 39] = {
    let mut powers = [1; 39];
    let mut at = 1;
    while at < powers.len() {
        powers[at] = powers[at - 1] * 10;
        at += 1;
    }
    powers
};

/// Takes the digits that `text` starts with, and writes them on to the end of `number`, which wraps
/// if they are too many. Returns how many they are.
#[inline(always)]
pub(super) fn take_digits(text: &mut &[u8], number: &mut u64) -> usize {
    let length = text.len();
    loop {
        let values = first_word(text) ^ in_every_byte(b'0');
        let count = (above_nine(values).trailing_zeros() / 8) as usize;
        if count > 0 {
            let shifted = number.wrapping_mul(POWERS_OF_TEN[count] as u64);
            *number = shifted.wrapping_add(joined(values << (64 - 8 * count)));
        }
        *text = &text[count..];
        if count < 8 {
            return length - text.len();
        }
    }
}

/// Digits, with at most one other byte among them.
pub(super) struct Marked {
    pub digits: u64,
    /// How many of them stand before that byte.
    pub whole: usize,
    pub mark: Option<u8>,
}

/// `None` for any other text, and for more than 19 digits.
#[inline(always)]
pub(super) fn marked_digits(text: &[u8]) -> Option<Marked> {
    if let length @ 1..=8 = text.len() {
        let values = (first_word(text) ^ in_every_byte(b'0')) << (64 - 8 * length);
        let others = above_nine(values);
        if others == 0 {
            return Some(Marked { digits: joined(values), whole: length, mark: None });
        }
        // The digits before the mark move up into its place.
        let (at, before) = (others.trailing_zeros() as usize / 8, (others >> 7) - 1);
        let digits = joined((values & before) << 8 | values & !before << 8);
        let (whole, mark) = (at + length - 8, (values >> (8 * at)) as u8 ^ b'0');
        return others.is_power_of_two().then_some(Marked { digits, whole, mark: Some(mark) });
    }
    let (mut rest, mut digits) = (text, 0);
    let whole = take_digits(&mut rest, &mut digits);
    let mark = rest.split_off_first().copied();
    let fraction = take_digits(&mut rest, &mut digits);
    (rest.is_empty() && whole + fraction <= 19).then_some(Marked { digits, whole, mark })
}

/// If `text` has a digit wherever `pattern` has a zero, and is like it elsewhere: for each byte,
/// the number of two digits that starts there.
#[inline(always)]
pub(super) fn two_digit_numbers(text: [u8; 8], pattern: &[u8; 8]) -> Option<[u8; 8]> {
    let values = u64::from_le_bytes(text) ^ u64::from_le_bytes(*pattern);
    let marks = u64::from_le_bytes(pattern.map(|byte| if byte == b'0' { 0 } else { 0xff }));
    (above_nine(values) | values & marks == 0).then(|| (values * 10 + (values >> 8)).to_le_bytes())
}

/// The first eight bytes, with zeros for those that `text` lacks.
#[inline(always)]
pub(crate) fn first_word(text: &[u8]) -> u64 {
    let byte = |at: usize| u64::from(text[at]) << (8 * at);
    match (text.first_chunk(), text.first_chunk(), text.last_chunk()) {
        (Some(&word), ..) => u64::from_le_bytes(word),
        // These overlap where the text is shorter, which saves a branch for each length.
        (_, Some(&first), Some(&last)) => {
            let [first, last] = [first, last].map(u32::from_le_bytes).map(u64::from);
            first | last << (8 * (text.len() - 4))
        }
        _ if text.is_empty() => 0,
        _ => byte(0) | byte(text.len() / 2) | byte(text.len() - 1),
    }
}

const fn in_every_byte(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

/// Sets the top bit of the first byte that is over 9, and of no byte before it.
#[inline(always)]
fn above_nine(values: u64) -> u64 {
    (values.wrapping_add(in_every_byte(0x80 - 10)) | values) & in_every_byte(0x80)
}

/// The number that eight digits make, of which the lowest byte is the first.
#[inline(always)]
fn joined(digits: u64) -> u64 {
    let pairs = digits.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}
