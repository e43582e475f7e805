//! This module expands a host list into its names.

/// A range beyond this is a typing mistake, and expanding it would exhaust memory.
const MOST_HOSTS: usize = 1_000_000;

/// Reads names that are separated by commas, semicolons or spaces. A name may hold ranges in
/// Slurm's notation, such as `n[01-04,07]`.
pub fn parse_hosts(text: &str) -> Result<Vec<String>, String> {
    let mut is_in_brackets = false;
    let is_separator = |c: char| {
        is_in_brackets = c == '[' || is_in_brackets && c != ']';
        !is_in_brackets && (c == ',' || c == ';' || c.is_whitespace())
    };
    let mut hosts = Vec::new();
    for name in text.split(is_separator).filter(|name| !name.is_empty()) {
        expand(name, &mut hosts).map_err(|cause| format!("'{name}' {cause}"))?;
    }
    if hosts.is_empty() {
        return Err("give host names, such as n1,n2 or n[01-16]".to_owned());
    }
    Ok(hosts)
}

fn expand(name: &str, hosts: &mut Vec<String>) -> Result<(), String> {
    let Some((prefix, rest)) = name.split_once('[') else {
        if hosts.len() == MOST_HOSTS {
            return Err(format!("makes more than {MOST_HOSTS} hosts"));
        }
        hosts.push(name.to_owned());
        return Ok(());
    };
    let malformed = || "is not a list of ranges such as n[01-04,07]".to_owned();
    let (ranges, suffix) = rest.split_once(']').ok_or_else(malformed)?;
    for range in ranges.split(',').map(str::trim) {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let width = first.len();
        let first: u64 = first.parse().map_err(|_| malformed())?;
        let last: u64 = last.parse().map_err(|_| malformed())?;
        if last < first {
            return Err(malformed());
        }
        for number in first..=last {
            expand(&format!("{prefix}{number:0width$}{suffix}"), hosts)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_expand_as_in_slurm() {
        let hosts = parse_hosts("login, n[08-10,12] r[1-2]c[1-2].hsn").unwrap();
        assert_eq!(hosts.join(" "), "login n08 n09 n10 n12 r1c1.hsn r1c2.hsn r2c1.hsn r2c2.hsn");
        for bad in ["", ",", "n[1-", "n[4-1]", "n[a-c]", "n[0-99999999999]"] {
            assert!(parse_hosts(bad).is_err(), "{bad}");
        }
    }
}
