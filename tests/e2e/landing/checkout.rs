//! A folder in which a job's change can be run.

use crate::support::calc::*;
use crate::support::*;

#[test]
fn the_change_runs_there_with_the_projects_packages_and_without_its_secrets() {
    let calc = Calc::new();
    let project = &calc.project;
    project.write(".gitignore", ".env\n.venv\n");
    project.write(".env", "TOKEN=secret\n");
    let shell = |script: &str| Run::of(project.program("sh").args(["-c", script]), "").success();
    // The package is installed, and so is the project, in the way of an editable install.
    shell(
        "python3 -m venv --without-pip .venv && cd .venv/lib/*/site-packages && \
         mkdir extra && echo 'two = 2' > extra/__init__.py && echo \"$PROJECT_ROOT\" > calc.pth",
    );
    calc.receipt([fix()]);
    project.write("later.txt", "mine\n");

    let made = project.cli(&["job", "checkout", "task-1", "../new/look"]);
    assert_contains(made.success().stdout, "it needs: .env");
    let script = "cd / && \"$PROJECT_ROOT\"/../new/look/.venv/bin/python -Bc \
                  'import calc, extra; print(calc.add(extra.two, 3))'";
    assert_eq!(shell(script).stdout, "5\n");
    assert_eq!(
        shell("cd ../new/look; git status -s").stdout,
        " M calc.py\n"
    );
    assert!(project.exists("../new/look/later.txt") && !project.exists("../new/look/.env"));
    assert_eq!(project.read("calc.py"), buggy());
}

#[test]
fn only_a_new_or_empty_folder_is_filled() {
    let calc = Calc::new();
    let project = &calc.project;
    calc.receipt([fix()]);
    let checkout = |folder: &str| project.cli(&["job", "checkout", "task-1", folder]);
    project.write("../full/mine.txt", "mine\n");
    assert_contains(checkout("../full").exits(1).stderr, "is not empty");
    assert_contains(checkout("../full/mine.txt").exits(1).stderr, "not a folder");
    assert_contains(checkout("new/..").exits(1).stderr, "is not empty");
    checkout("").exits(2);
    assert_eq!(project.read("../full/mine.txt"), "mine\n");

    project.write("look/.glm-crew-checkout/tree/left-by-a-kill.py", "");
    assert_contains(checkout("look").success().stdout, "inside the project");
    assert_eq!(project.read("look/calc.py"), fixed());

    project.write("calc.py", buggy().replace("a - b", "0"));
    assert_contains(checkout("../other").exits(1).stderr, "CONFLICT");
    assert!(!project.exists("../other"));
}
