//! This module prints the C functions with which a reproducer fills its arrays and checks them.
//!
//! A reproducer is a test case printed as a standalone C program. It must compute the same values
//! as the reference *model*, which holds the contents that each array should have.

use super::block;
use crate::script::{AtomicityCheck, Class, Element, HASH_MULTIPLIERS, Ranks, Script};
use itertools::Itertools;

/// Prints `fill`, which generates the same random values as the model.
pub(super) fn fill_function<C>(script: &Script<C>) -> String {
    let element = script.element;
    let cast = if element.is_signed() { "(int64_t)" } else { "" };
    let mut first = format!("{cast}x >> {}", 64 - script.value_bits);
    if element.is_floating() {
        first += " | 1";
    }
    let second = "(x >> 8 & 15) | 1";
    let value = if element.is_pair() {
        format!("(T){{{first}, {second}}}")
    } else if element.class == Class::Complex {
        format!("({first}) + (double)({second}) * I")
    } else {
        first
    };
    let run = if script.run_length > 1 { format!("i / {}", script.run_length) } else { "i".into() };
    let [index_multiplier, seed_multiplier, final_multiplier] = HASH_MULTIPLIERS;
    format!(
        "/* Fills an array with pseudo-random values. */
void fill(T *array, long length, uint64_t seed) {{
    for (long i = 0; i < length; i++) {{
        uint64_t x = (uint64_t)({run} + 1) * {index_multiplier:#x} ^ seed * {seed_multiplier:#x};
        x = (x ^ x >> 32) * {final_multiplier:#x};
        array[i] = {value};
    }}
}}"
    )
}

/// Prints `verify`, which compares two arrays and reports the first few differences.
pub(super) fn verify_function(element: Element) -> String {
    let actual = scalar_parts(element, "got[i]");
    let expected = scalar_parts(element, "expected[i]");
    let differs =
        actual.iter().zip(&expected).map(|(left, right)| format!("{left} != {right}")).join(" || ");
    let format = if actual.len() == 2 { "(%.20Lg, %.20Lg)" } else { "%.20Lg" };
    let arguments =
        expected.iter().chain(&actual).map(|part| format!("(long double){part}")).join(", ");
    format!(
        r#"void verify(const char *what, const T *got, const T *expected, long length) {{
    for (long i = 0; i < length; i++)
        if (({differs}) && errors++ < 5)
            printf("rank %d: %s[%ld]: expected {format}, got {format}\n", rank, what, i,
                   {arguments});
}}"#
    )
}

/// Returns a C expression for each number inside an element.
fn scalar_parts(element: Element, expression: &str) -> Vec<String> {
    if element.is_pair() {
        vec![format!("{expression}.value"), format!("{expression}.index")]
    } else if element.class == Class::Complex {
        vec![format!("creal({expression})"), format!("cimag({expression})")]
    } else {
        vec![expression.to_owned()]
    }
}

/// Returns a C expression that is true on the given ranks, or `None` if those are all ranks.
pub(super) fn rank_condition(ranks: Ranks) -> Option<String> {
    match ranks {
        Ranks::All => None,
        Ranks::Only(rank) => Some(format!("rank == {rank}")),
        Ranks::Every(stride) => Some(format!("rank % {stride} == 0")),
    }
}

/// Prints `check_atomicity`. `sum_histogram` adds up the histograms of all ranks.
pub(super) fn atomicity_function<C>(
    script: &Script<C>,
    check: &AtomicityCheck,
    sum_histogram: &str,
) -> String {
    let AtomicityCheck { position, max_value, .. } = check;
    let target = script.target;
    let fetched = &script.arrays[check.fetched].name;
    let length = script.arrays[check.fetched].length;
    let if_successful = match check.compare {
        Some(compare) => format!("if ({fetched}[i] == {}[i]) ", script.arrays[compare].name),
        None => String::new(),
    };
    let if_contender = match rank_condition(script.contenders()) {
        Some(condition) => format!("if ({condition}) "),
        None => String::new(),
    };
    let body = block(&format!(
        r#"for (long i = 0; i <= MAX_VALUE; i++) times_seen[i] = 0;
{if_contender}for (long i = 0; i < {length}; i++) {if_successful}count_value({fetched}[i]);
if (rank == {target}) count_value(window[{position}]);
{sum_histogram}
for (long i = 0; i <= MAX_VALUE; i++)
    if (rank == 0 && times_seen[i] > 1 && errors++ < 5) printf("%ld was read %d times\n", i, times_seen[i]);"#
    ));
    format!(
        r#"enum {{ MAX_VALUE = {max_value} }};
static int times_seen[MAX_VALUE + 1];

static void count_value(T value) {{
    if (value >= 0 && value <= MAX_VALUE) times_seen[(long)value]++;
    else if (errors++ < 5) printf("rank %d read %.20Lg, which is out of range\n", rank, (long double)value);
}}

/* No two atomic updates may fetch the same value, and none may fetch the final value. */
static void check_atomicity(void) {body}"#
    )
}
