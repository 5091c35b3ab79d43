"""The console from elsewhere: through nginx with TLS, and from another network namespace."""

import getpass
import json
import subprocess
import sys

from playwright.sync_api import expect

from rig.certificates import make_certificate
from rig.servers import Server
from tests.edge.namespaces import in_namespace
from tests.programs import require_program

NAME = "box.localhost"  # Browsers take every name under localhost for loopback.

VISITOR = """
import json, sys
from http.client import HTTPConnection
for method, path, token, body in json.load(sys.stdin):
    box = HTTPConnection("192.0.2.1", 8750, timeout=30)
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
    box.request(method, path, body and json.dumps(body), headers)
    print(box.getresponse().status)
"""


class Nginx(Server):
    """With its default headers, so Host is the box's own address, and under a path."""

    def __init__(self, folder, upstream):
        super().__init__(folder, require_program("nginx"))
        self.config, self.log = folder / "nginx.conf", folder / "nginx.log"
        self.command += ["-e", "stderr", "-c"]
        self.url = f"https://{NAME}:{self.port}/kgwatch/"
        certificate = make_certificate(folder)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        self.config.write_text(f"""
            daemon off; master_process off; user {getpass.getuser()} root; pid {folder}/nginx.pid;
            events {{}}
            http {{
                access_log off; {" ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)}
                server {{
                    listen 127.0.0.1:{self.port} ssl;
                    ssl_certificate {certificate.file}; ssl_certificate_key {certificate.key};
                    location /kgwatch/ {{ proxy_pass {upstream}; }}
                    location /another-site {{ default_type text/html; return 200 ""; }}
                }}
            }}""")


def test_behind_nginx_a_link_from_elsewhere_opens_and_verdicts_and_restore_work(
    start_box, visit, tmp_path
):
    require_program("openssl")
    with start_box(tmp_path, "--allow-host", NAME) as box, Nginx(tmp_path, box.url) as proxy:
        (event,) = box.add()
        page = visit(proxy.url, box.token)
        unsigned = "fetch('metrics', {headers: {Authorization: 'Bearer none'}})"
        assert page.evaluate(f"{unsigned}.then(answer => answer.status)") == 401
        snapshot = json.loads(box.request(f"api/events/{event}")[1])["snapshot_url"]
        page = page.context.new_page()
        page.goto(f"https://127.0.0.1:{proxy.port}/another-site")
        page.set_content(f"<a href='{proxy.url}#/events/{event}'><img src='{proxy.url}{snapshot}'>")
        expect(page.locator("img")).to_have_js_property("naturalWidth", 320)
        page.locator("img").click()
        expect(page.locator("#player video")).to_have_js_property("videoWidth", 320)
        page.keyboard.press("c")
        expect(page.locator("#player .outcome")).to_contain_text("Confirmed")
        assert box.verdicts([event]) == [True]

        page.goto(proxy.url + "#/history")
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Restore").click()
        box.until(lambda: box.status()["graph_version"] == 1, "the restore")
        box.process.kill()
        expect(page.locator("#health")).to_contain_text("The proxy cannot reach the box")


def test_from_another_machine_everything_needs_the_token_or_a_key(start_box, tmp_path):
    """The box and its visitor each have a network of their own, joined by one cable."""
    ip, nsenter = require_program("ip"), require_program("nsenter")
    isolated = in_namespace("--net", f"{ip} link set lo up")
    with start_box(tmp_path, "--listen", "0.0.0.0:8750", wrapper=isolated) as box:
        token, (event,) = box.token, box.add()
        on_box = f"{nsenter} --target {box.process.pid} --net {ip}"
        cable = (
            f"{ip} link add visitor type veth peer name box netns {box.process.pid} && "
            f"{ip} address add 192.0.2.2/24 dev visitor && {ip} link set visitor up && "
            f"{on_box} address add 192.0.2.1/24 dev box && {on_box} link set box up"
        )
        verdict = f"/api/events/{event}/verdict"
        requests = {
            ("GET", "/", ""): 200,
            ("GET", "/healthz", ""): 401,
            ("GET", "/metrics", ""): 401,
            ("GET", "/metrics", token): 200,
            ("GET", "/api/events", ""): 401,
            ("GET", "/api/events", token): 200,
            ("GET", f"/media/{event}.mp4", ""): 401,
            ("GET", f"/media/{event}.mp4", token): 200,
            ("POST", verdict, token): 200,
            ("POST", verdict, "not-the-token-of-this-box"): 401,
        }
        bodies = [[*r, {"verdict": r[2] == token} if r[0] == "POST" else None] for r in requests]
        done = subprocess.run(
            [
                *(nsenter, "--target", str(box.process.pid), "--user", "--preserve-credentials"),
                *("unshare", "--net", "sh", "-c", f'{cable} && exec "$@"', "sh"),
                *(sys.executable, "-c", VISITOR),
            ],
            input=json.dumps(bodies),
            capture_output=True,
            text=True,
            check=False,
        )
        assert list(map(int, done.stdout.split())) == list(requests.values()), done.stderr
        assert box.verdicts([event]) == [True]
