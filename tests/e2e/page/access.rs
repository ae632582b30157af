//! Who gets in.

use std::net::TcpListener;

use crate::support::calc::*;
use crate::support::*;

#[test]
fn the_link_becomes_a_cookie_without_which_nothing_is_shown_or_done() {
    let calc = Calc::new();
    calc.receipt([fix()]);
    let page = Page::start(&calc.project);
    assert!(page.link.starts_with("http://127.0.0.1:"), "{}", page.link);
    let opened = page.fetch(&page.link, &[], None);
    let path = page.address.strip_prefix(&page.origin).unwrap();
    let cookie = opened.headers["set-cookie"].to_str().unwrap();
    assert_contains(cookie, format!("Path={path}; HttpOnly; SameSite=Lax"));
    // The token of the MCP server allows far more than the page does.
    let token = calc.project.read(calc.project.home.join("token"));
    assert_lacks(format!("{cookie} {}", page.link), token);

    let job = format!("{}api/jobs/task-1", page.address);
    let apply = json!({"action": "apply"});
    let cookie = ("cookie", &*page.cookie);
    let origin = ("origin", &*page.origin);
    let neighbour = ("origin", "http://127.0.0.1:1");
    for (url, headers, body, status) in [
        (&format!("{}/?token=guess", page.origin), &[][..], None, 401),
        (&page.address, &[], None, 401),
        (&job, &[("cookie", "glm-crew=guess")], None, 401),
        (&job, &[origin], Some(&apply), 401),
        (&job, &[cookie], Some(&apply), 403),
        (&job, &[cookie, neighbour], Some(&apply), 403),
        (&job, &[cookie, neighbour], None, 403),
        (&job, &[cookie, ("host", "shop.example")], None, 403),
        (&page.address, &[cookie], None, 200),
    ] {
        let answer = page.fetch(url, headers, body);
        assert_eq!(answer.status, status, "{url} {headers:?}");
        assert_lacks(&answer.body, "Fix add");
        let policy = answer.headers["content-security-policy"].to_str().unwrap();
        assert_contains(policy, "default-src 'none'");
        assert_lacks(policy, "unsafe");
    }
    assert_eq!(calc.project.read("calc.py"), buggy());

    // A link to a job outlasts the process, and the link and cookie that let one in do not.
    let later = Page::start(&calc.project);
    assert!(later.address.ends_with(path) && later.cookie != page.cookie);
    let old_link = page.link.replace(&page.origin, &later.origin);
    assert_eq!(later.fetch(&old_link, &[], None).status, 401);
}

#[test]
fn the_browser_gets_a_link_that_works_once_and_a_port_in_use_is_named() {
    let mut project = Project::new();
    project.write_script("browser", "echo \"$1\" >next && mv next opened");
    let browser = project.root.join("browser");
    project.set("BROWSER", browser);
    let mut command = project.command(&["ui", "--port", "0"]);
    #[expect(clippy::zombie_processes, reason = "the project ends it")]
    let _page = command.stdout(std::process::Stdio::null()).spawn().unwrap();
    eventually("the browser starting", || project.exists("opened"));
    let client = Page::start(&project);
    let visits = [(); 2].map(|()| {
        client
            .fetch(project.read("opened").trim(), &[], None)
            .status
    });
    assert_eq!(visits, [303, 401]);

    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let refused = project.cli(&["ui", "--port", &port]).exits(1);
    assert_contains(refused.stderr, "Give --port another");
}
