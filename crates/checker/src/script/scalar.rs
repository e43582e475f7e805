//! This module converts between integers and the bytes of one C scalar, including `long double`.

/// On x86-64, `long double` is the x87 format: 80 bits, whose significand stores its leading 1.
/// Elsewhere it is IEEE 754 binary128, whose leading 1 is implicit.
pub(super) const IS_X87: bool = cfg!(target_arch = "x86_64");
const LONG_DOUBLE_BYTES: usize = if IS_X87 { 10 } else { 16 };
const SIGNIFICAND_BITS: u32 = if IS_X87 { 64 } else { 112 };
const SIGNIFICAND_MASK: u128 = (1 << SIGNIFICAND_BITS) - 1;
const FRACTION_BITS: u32 = if IS_X87 { 63 } else { 112 };
const EXPONENT_BITS: u32 = 15;
const EXPONENT_BIAS: u32 = 16383;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    Signed,
    Unsigned,
    Float,
}

/// One number inside an element. The methods take the bytes of the whole element.
#[derive(Clone, Copy)]
pub(super) struct Scalar {
    /// The offset in the element, in bytes.
    pub offset: usize,
    /// The size in bytes, including any padding.
    pub width: usize,
    pub encoding: Encoding,
}

impl Scalar {
    /// Returns the scalar's bits without its padding.
    pub fn bits(self, element: &[u8]) -> u128 {
        let mut bits = [0; 16];
        copy_significant_bytes(&mut bits, &element[self.offset..], self.width);
        u128::from_le_bytes(bits)
    }

    pub fn encode(self, value: i128, element: &mut [u8]) {
        let bits = match (self.encoding, self.width) {
            (Encoding::Float, 4) => (value as i64 as f32).to_bits().into(),
            (Encoding::Float, 8) => (value as i64 as f64).to_bits().into(),
            (Encoding::Float, _) => encode_long_double(value),
            (Encoding::Signed | Encoding::Unsigned, _) => value as u128,
        };
        copy_significant_bytes(&mut element[self.offset..], &bits.to_le_bytes(), self.width);
    }

    pub fn decode(self, element: &[u8]) -> i128 {
        match self.encoding {
            Encoding::Float => (self.decode_float(element) as i64).into(),
            Encoding::Unsigned => self.bits(element) as i128,
            Encoding::Signed => {
                // Shifting up and back down extends the sign.
                let unused_bits = 128 - 8 * self.width;
                ((self.bits(element) as i128) << unused_bits) >> unused_bits
            }
        }
    }

    pub fn format(self, element: &[u8]) -> String {
        if self.encoding == Encoding::Float {
            format!("{:?}", self.decode_float(element))
        } else {
            self.decode(element).to_string()
        }
    }

    fn decode_float(self, element: &[u8]) -> f64 {
        let bits = self.bits(element);
        match self.width {
            4 => f32::from_bits(bits as u32).into(),
            8 => f64::from_bits(bits as u64),
            _ => decode_long_double(bits),
        }
    }
}

fn encode_long_double(value: i128) -> u128 {
    if value == 0 {
        return 0;
    }
    let magnitude = value.unsigned_abs();
    let exponent = magnitude.ilog2();
    let significand = magnitude << (FRACTION_BITS - exponent);
    let sign_and_exponent = (u32::from(value < 0) << EXPONENT_BITS) | (EXPONENT_BIAS + exponent);
    (u128::from(sign_and_exponent) << SIGNIFICAND_BITS) | (significand & SIGNIFICAND_MASK)
}

fn decode_long_double(bits: u128) -> f64 {
    if bits == 0 {
        return 0.0;
    }
    let sign_and_exponent = (bits >> SIGNIFICAND_BITS) as i32;
    let sign = if sign_and_exponent >> EXPONENT_BITS == 1 { -1.0 } else { 1.0 };
    let exponent = (sign_and_exponent & ((1 << EXPONENT_BITS) - 1)) - EXPONENT_BIAS as i32;
    let significand = (bits & SIGNIFICAND_MASK) | (1 << FRACTION_BITS);
    sign * significand as f64 * 2f64.powi(exponent - FRACTION_BITS as i32)
}

/// Each arm copies a constant length, so the compiler emits a move and no call to `memcpy`.
#[inline(always)]
fn copy_significant_bytes(to: &mut [u8], from: &[u8], width: usize) {
    let mut copy = |bytes: usize| to[..bytes].copy_from_slice(&from[..bytes]);
    match width {
        1 => copy(1),
        2 => copy(2),
        4 => copy(4),
        8 => copy(8),
        _ => copy(LONG_DOUBLE_BYTES),
    }
}
