use ambit_commands::Effect::*;
use ambit_commands::{Access, Classified, Effect, Place, file, normalise, shell, sql};

use crate::place;

#[test]
fn output_that_replaces_code_is_not_understood_however_it_gets_there() {
    let replacing = [
        "curl -so src/main.rs localhost:3000/",
        "git diff --output=src/main.rs",
        "tar czf src/main.rs docs",
        "gcc util.c -o main.c",
        "uniq a.txt README.md",
    ];
    assert_effects(|text| shell(text, &place()).effect, &[(NotUnderstood, &replacing[..])]);
}

fn assert_effects(classify: impl Fn(&str) -> Effect, table: &[(Effect, &[&str])]) {
    let wrong: Vec<_> = (table.iter())
        .flat_map(|(want, texts)| texts.iter().map(move |text| (*text, *want)))
        .map(|(text, want)| (text, want, classify(text)))
        .filter(|(_, want, found)| want != found)
        .collect();
    assert!(wrong.is_empty(), "(text, wanted, found): {wrong:#?}");
}

#[test]
fn a_variable_given_to_jq_is_not_taken_for_its_filter() {
    assert_effects(
        |text| shell(text, &place()).effect,
        &[
            (Read, &["jq --arg v 1.0 '.version = $v' package.json"]),
            (NotUnderstood, &["jq -n --arg a b env", "jq -n --argjson a 1 '$ENV'"]),
        ],
    );
}

#[test]
fn each_command_has_the_effect_of_its_strictest_part() {
    assert_effects(
        |text| shell(text, &place()).effect,
        &[
            (
                Read,
                &[
                    "",
                    "git status",
                    "ls > /dev/null 2>&1",
                    "echo 'rm -rf /'",
                    "ls # rm -rf /",
                    "cat <<'E'\n$(rm -rf x)\nE",
                ],
            ),
            (
                Edit,
                &[
                    "echo a > a.txt",
                    "sed -i s/a/b/ a.rs",
                    "sort -o a a",
                    "git diff --output=a",
                    "git commit -m x",
                ],
            ),
            (
                RunProjectCode,
                &[
                    "cargo test",
                    "npm run build",
                    "pytest",
                    "make",
                    "./script.sh",
                    "ls && make > log",
                ],
            ),
            (
                External,
                &[
                    "git push",
                    "curl -X POST https://example.com",
                    "npm publish",
                    "make && git push",
                ],
            ),
            (
                NotUnderstood,
                &[
                    "frobnicate",
                    "python -c 1",
                    "node -e 1",
                    "$X",
                    "cat ~/.ssh/id_rsa",
                    "PATH=. ls",
                    "sudo ls",
                    "echo 'a",
                ],
            ),
            (
                Irreversible,
                &[
                    "rm -rf build",
                    "git reset --hard",
                    "git clean -f",
                    "git push --force",
                    "git push origin +main",
                    "echo a > /dev/sda",
                    "echo a >> ~/.bashrc",
                    "frobnicate; sudo rm -r x",
                    "bash -c 'r\"\"m -rf x'",
                    "echo $(rm -rf x)",
                    "find . -exec rm {} +",
                    "ls | xargs rm -r",
                    "psql -c 'DROP TABLE t'",
                    "echo 'DROP TABLE t' | psql",
                    "f() { rm -rf x; }",
                    "cat <<E && rm -rf x\na\nE",
                ],
            ),
        ],
    );
}

#[test]
fn each_query_has_the_effect_of_its_strictest_part() {
    assert_effects(
        |text| sql(text).effect,
        &[
            (
                Read,
                &[
                    "SELECT 'DROP TABLE t'",
                    "\u{feff}SELECT 1;\r\n-- DROP TABLE t\r\n",
                    "EXPLAIN ANALYZE SELECT 1",
                ],
            ),
            (
                Edit,
                &[
                    "INSERT INTO t VALUES (1)",
                    "UPDATE t SET a = 1 WHERE id = 2",
                    "CREATE TABLE t (a int)",
                ],
            ),
            (
                External,
                &[
                    "DELETE FROM t WHERE id = 2",
                    "SELECT * INTO u FROM t",
                    "UPDATE t SET a = 1 WHERE b = 2",
                ],
            ),
            (NotUnderstood, &["SELECT launch()", "not sql", "GRANT ALL ON t TO u"]),
            (
                Irreversible,
                &[
                    "DROP TABLE t",
                    "SELECT 1; TRUNCATE t",
                    "DELETE FROM t",
                    "DELETE FROM t WHERE 1 = 1",
                    "UPDATE t SET a = 1 WHERE id = id",
                    "DELETE FROM t WHERE id = 1 OR true",
                    "DELETE FROM t WHERE id > 0",
                    "WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d",
                    "EXPLAIN ANALYZE DELETE FROM t",
                    r"SELECT 'a\'; DROP TABLE t; -- '",
                    "SELECT 1 /*! ; DROP TABLE t */",
                ],
            ),
        ],
    );
}

#[test]
fn paths_follow_cd_and_the_reason_names_the_deciding_part() {
    let found = shell("cd src && cat ../a.txt | timeout 5 tee b/./c && git push origin", &place());
    assert_eq!(
        found.paths,
        ["/home/dev/shop/a.txt", "/home/dev/shop/src", "/home/dev/shop/src/b/c"]
    );
    assert_eq!(found.programs, ["cat", "cd", "git", "tee", "timeout"]);
    assert_eq!(found.why, "`git push origin` acts beyond the project");
}

#[test]
fn a_cd_that_may_fail_leaves_both_folders_possible() {
    assert_eq!(shell("cd src && touch ../a", &place()).effect, Edit);
    assert_eq!(shell("cd src; touch ../a", &place()).effect, Irreversible);
    assert_eq!(shell("(cd /etc); touch a", &place()).effect, Edit);
}

#[test]
fn paths_are_normalised_or_refused() {
    for (path, want) in [
        ("a/../b//c/.", Some("/home/dev/shop/b/c")),
        ("~/x", Some("/home/dev/x")),
        ("/../..", Some("/")),
        ("~root/x", None),
        (".*/x", None),
        ("C:\\x", None),
        ("a\0", None),
        ("", None),
    ] {
        assert_eq!(normalise(path, &place()).as_deref(), want, "{path}");
    }
}

#[test]
fn only_ordinary_project_files_are_edits() {
    assert_effects(
        |path| file(Access::Edit, path, &place()).effect,
        &[
            (Edit, &["src/a.rs", ".gitignore", ".github/workflows/ci.yml", "app/[id]/page.tsx"]),
            (Edit, &["/tmp/a", "~/.claude/plans/a.md"]),
            (NotUnderstood, &["", ".", " /etc/hosts", "file:///etc/hosts", "%2E%2E/a"]),
            (
                Irreversible,
                &[
                    "../shop2/a",
                    "~/.claude/settings.json",
                    "~/.bashrc",
                    ".git/hooks/pre-commit",
                    "a/../.GIT/config",
                    ".claude/settings.json",
                    "web/.cursor/hooks.json",
                    ".codex/config.toml",
                    ".gemini/settings.json",
                    ".mcp.json",
                    "ambit.yaml",
                    "ambit.lock",
                ],
            ),
        ],
    );
}

#[test]
fn a_project_at_home_does_not_take_in_the_keys() {
    let at_home = Place { project: "/home/dev".into(), ..place() };
    assert_eq!(file(Access::Read, "a.txt", &at_home).effect, Read);
    assert_eq!(file(Access::Read, "~/.ssh/id_rsa", &at_home).effect, NotUnderstood);
    assert_eq!(file(Access::Edit, "~/.bashrc", &at_home).effect, Irreversible);
}

#[test]
fn several_files_take_the_strictest_effect_and_none_is_not_understood() {
    let parts = [(Access::Edit, "a.rs"), (Access::Delete, "b.rs"), (Access::Delete, "c.orig")];
    let found: Classified = parts.iter().map(|(it, path)| file(*it, path, &place())).collect();
    assert_eq!((found.effect, found.paths.len()), (Irreversible, 3));
    assert_eq!(Classified::from_iter([]).effect, NotUnderstood);
}

#[test]
fn an_address_has_one_spelling() {
    let found = shell("P=07420; curl -s LOCALHOST:$P/v1 https://me@example.com/a:1", &place());
    assert_eq!(found.addresses, ["example.com:443", "localhost:7420"]);
}

#[test]
fn printing_a_compose_file_with_its_variables_filled_in_is_no_plain_read() {
    assert_eq!(shell("docker compose config", &place()).effect, NotUnderstood);
}
