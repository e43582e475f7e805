//! Tests which variables are recorded, and that secrets in them are hidden.

use super::*;
use proptest::prelude::*;

#[test]
fn tuning_variables_are_recorded_and_secrets_are_not() {
    for name in [
        "OMPI_MCA_osc",
        "UCX_TLS",
        "MPIR_CVAR_CH4_NUM_VCIS",
        "SHMEM_SYMMETRIC_SIZE",
        "MVP_CH4_NETMOD",
        "MPICH_OFI_NIC_POLICY",
        "I_MPI_FABRICS",
        "I_MPI_SHM_BYPASS",
        "PSM_DEVICES",
        "SHMEM_OFI_PROVIDER",
    ] {
        assert!(is_recorded(name), "{name}");
    }
    for name in [
        "HOME",
        "NCCL_API_TOKEN",
        "NCCL_DB_PASS",
        "FI_AUTH_KEY",
        "OMPI_MCA_orte_precondition_transports",
    ] {
        assert!(!is_recorded(name), "{name}");
    }
}

/// Each pattern has `{}` where its secret goes.
const PATTERNS: [&str; 22] = [
    "DB_PASSWORD={}",
    "UCX_TLS=rc,sm;DB_PASSWORD={};UCX_LOG_LEVEL=warn",
    "DB_PASSWORD={};UCX_TLS",
    "a=1,api_key={},b=2",
    "A=1 MYSQL_PWD={} B=2",
    "A=1; db.pass={}; B=2",
    "A=1+MY_TOKEN={}+B=2",
    "A=1#MY_TOKEN={}#OMP_PLACES=cores",
    "A_TOKEN={}:B_SECRET={}:C=3",
    "DB_PASSWORD='{}' other",
    "password = {}",
    "--api-key={} --verbose",
    "ssh --password {} -v",
    "-genv DB_PASSWORD {} -genv UCX_TLS tcp",
    "https://user:{}@proxy:8080/path",
    "A=redis://:{}@db;B=ftp://me:{}@files",
    "https://host/path?size=1&sig={}&page=2",
    "Authorization: {}",
    "X-Api-Key: {}",
    r#"{"user": "me", "password": "{}", "port": 1}"#,
    "NAME=é;PASSWORD={}",
    "OUTER=INNER_TOKEN={}",
];

#[test]
fn only_the_secret_is_replaced() {
    for pattern in PATTERNS {
        for secret in ["x", "hunter2", "p@ss:w0rd!", "aGk+/Zm9vYg==", "a;b,c", "12345"] {
            let redacted = redact_text(&pattern.replace("{}", secret));
            assert_eq!(redacted, pattern.replace("{}", HIDDEN), "with {secret}");
            assert_eq!(redact_text(&redacted), redacted);
        }
    }
}

#[test]
fn a_secret_with_no_name_is_known_by_its_form() {
    let token = format!("ghp_{}", "a1".repeat(18));
    for (text, expected) in [
        ("A=1;HEADER=Bearer abc.d-e/f==;B=2", "A=1;HEADER=Bearer <hidden>;B=2"),
        ("proxy=me:hunter2@proxy:8080", "proxy=me:<hidden>@proxy:8080"),
        ("A=http://host;B=me:hunter2@db", "A=http://host;B=me:<hidden>@db"),
        ("https://abc123@host/repo", "https://<hidden>@host/repo"),
        (&format!("A={token};B=2"), "A=<hidden>;B=2"),
        ("A=-----BEGIN PRIVATE KEY-----\nabc\n-----END PRIVATE KEY-----;B=2", "A=<hidden>;B=2"),
        ("A=1;DB_PASSWORD=two words,c=d;B=2", "A=1;DB_PASSWORD=<hidden>;B=2"),
    ] {
        assert_eq!(redact_text(text), expected);
    }
}

#[test]
fn harmless_values_stay_as_they_are() {
    for text in [
        "rc,sm,self",
        "mlx5_0:1,mlx5_1:1",
        "1:0-100@0-16;2:101-5000@17-64",
        "/usr/lib/libkeyutils.so:/opt/token:/lib/libauth.so",
        "glibc.malloc.hugetlb=1:glibc.pthread.rseq=0",
        "SHM_BYPASS=1;sync=passive;DB_PASSWORD",
        "ssh://user@host:22/path",
        "https://host:8080/people/me@example",
        "-x DB_PASSWORD -n 2 --host keynode:2,authnode:2",
        "DB_PASSWORD=",
    ] {
        assert_eq!(redact_text(text), text);
    }
}

#[test]
fn every_part_of_a_result_file_is_redacted_but_labels_and_file_names() {
    let words = |line: &str| Vec::from_iter(line.split(' ').map(str::to_owned));
    let make = |secret: &str| {
        let mut results = Results::default();
        let kept = "/a/key=1/bench --label token=2 --output=pass=3.json";
        results.command = words(&format!("{kept} --token {secret} --env=A=1,A_KEY={secret}"));
        let environment = &mut results.environment;
        environment.variables.insert("OMPI_MCA_x".into(), format!("A=1;DB_PASSWORD={secret}"));
        environment.variables.insert("NCCL_DB_PASS".into(), secret.into());
        environment.runtime.insert("server".into(), format!("tcp://me:{secret}@host"));
        environment.launcher = Some(format!(
            "A_TOKEN={secret} B='c d' mpirun --mca mca_base_env_list 'A=1;DB_PASSWORD={secret}' \
             --mca db_secret {secret} -x MY_KEY={secret} -x OTHER_KEY --hostfile /auth=1/hosts"
        ));
        results
    };
    let mut results = make("hunter2");
    for _ in 0..2 {
        redact(&mut results);
        assert_eq!(results, make(HIDDEN));
    }
}

#[test]
fn a_launchers_quotes_do_not_let_part_of_a_secret_through() {
    for word in [r"'A_KEY=it'\''s mine'", r#"A_KEY="it's mine""#, r"A_KEY=its\ mine"] {
        let redacted = command_line::redact_shell_line(&format!("mpirun -x {word} -n 2"));
        assert_eq!(redacted, "mpirun -x A_KEY=<hidden> -n 2");
    }
}

proptest! {
    #[test]
    fn any_text_can_be_redacted(
        text in r#"(KEY|token|Bearer |-genv |://|--|<hidden>|[=:;,@/'"\\ aB_é1]){0,16}"#
    ) {
        let redacted = redact_text(&text);
        prop_assert!(redacted == text || redacted.contains(HIDDEN));
        let redacted = command_line::redact_shell_line(&text);
        prop_assert!(redacted == text || redacted.contains(HIDDEN));
    }
}
