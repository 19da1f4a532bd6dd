"""Checks that commands reach the listed hosts, and no others.

usage: with-services network.py TROUPE [unittest's options]
"""

import base64
import hashlib
import random
import shutil
import subprocess

from run_fixture import SCRIPT, main
from sandbox_fixture import SERVICES, SandboxFixture, on, private
from servers import Site, UpstreamProxy, make_certificate

# The test gives these addresses to the loopback of its own network namespace.
PUBLIC, PRIVATE, LINK_LOCAL = "11.0.0.1", "10.9.9.9", "169.254.7.7"
NAMES = {
    "files.test": PUBLIC,
    "a.files.test": PUBLIC,
    "notfiles.test": PUBLIC,
    "private.test": PRIVATE,
    "link.test": LINK_LOCAL,
    "loop.test": "127.0.0.2",
    "mapped.test": "::ffff:127.0.0.2",
}
GET = "busybox wget -qO-"
CURL = "curl -sS -m 60"


class Fixture(SandboxFixture):
    def setUp(self):
        super().setUp()
        self.need(SERVICES.exists(), "network namespace")
        for address in PUBLIC, PRIVATE, LINK_LOCAL:
            subprocess.run(
                ["ip", "address", "replace", address, "dev", "lo"], check=True
            )
        hosts = self.folder / "hosts"
        hosts.write_text("".join(f"{at} {name}\n" for name, at in NAMES.items()))
        subprocess.run(["mount", "--bind", hosts, "/etc/hosts"], check=True)
        self.addCleanup(subprocess.run, ["umount", "/etc/hosts"], check=True)
        self.files = self.folder / "site"
        self.files.mkdir()
        (self.files / "hello").write_text("hello")
        self.use("sandlock")

    def site(self, address="127.0.0.2", certificate=None):
        return self.enterContext(Site(address, self.files, certificate))

    def with_list(self, hosts, *steps, **settings):
        words = self.flow(*steps, sandbox={"network": hosts} | settings)
        out, self.said = self.both_streams(*words, "--events=events")
        return out.removesuffix("\n")

    def refusals(self):
        events = [each for each in self.events() if each["type"] == "network_refused"]
        return [each["host"] for each in events]


class Lists(Fixture):
    @on("sandlock", "sandlock-user", "docker", "podman", "docker-remote")
    def only_the_listed_host_and_port_are_reached(self):
        listed, other_port, other = self.site(), self.site(), self.site("192.0.2.1")
        tries = [
            f"{GET} http://{it.address}/hello" for it in (listed, other_port, other)
        ]
        tries += [f"{GET} -Y off http://{it.address}/hello" for it in (listed, other)]
        command = "; ".join(tries) + "; true"
        self.assertEqual(
            self.with_list([listed.address], command, private(command)), "hello"
        )
        self.assertEqual(
            [it.connections for it in (listed, other_port, other)], [2, 0, 0]
        )
        self.assertEqual(set(self.refusals()), {"127.0.0.2", "192.0.2.1"})
        self.assertIn(f"may not reach {other.address}", self.said)

    def test_a_wildcard_covers_subdomains_alone(self):
        port = self.site(PUBLIC).port
        names = "a.files.test", "A.Files.Test.", "files.test", "notfiles.test", PUBLIC
        tries = [
            f"{CURL} -fo/dev/null http://{it}:{port}/hello; echo $?" for it in names
        ]
        out = self.with_list(["*.files.test"], "; ".join(tries))
        self.assertEqual(out.split(), ["0", "0", "22", "22", "22"])

    def test_a_name_leads_to_no_address_that_is_not_public_unless_that_is_listed(self):
        for name in "private.test", "link.test", "loop.test", "mapped.test":
            site = self.site(NAMES[name].rpartition(":")[2])
            url = f"http://{name}:{site.port}/hello"
            out = self.with_list([name], f"{CURL} {url}; {CURL} -p {url}; true")
            self.assertIn("is not public, and is not listed itself", out)
            self.assertEqual(site.connections, 0)
            self.assertEqual(
                self.with_list([name, site.address], f"{CURL} {url}"), "hello"
            )

    def test_a_second_request_cannot_ride_on_the_first_one_s_connection(self):
        site = self.site()
        request = f"GET http://{site.address}/%s HTTP/1.1\\r\\nHost: other\\r\\nProxy-X: 1\\r\\n\\r\\n"
        self.with_list(
            [site.address],
            f"printf '{request}' hello second | busybox nc 127.0.0.1 61080",
        )
        [(line, headers)] = site.requests
        self.assertEqual(line, "GET /hello HTTP/1.1")
        self.assertEqual(headers, {"Host": site.address, "Connection": "close"})

    def test_a_client_is_told_not_to_use_its_connection_again(self):
        url = f"http://{self.site().address}/hello"
        post = "-H 'Expect: 100-continue' --data-binary posted"
        out = self.with_list(["127.0.0.2"], f"{CURL} -i {post} {url}")
        self.assertRegex(
            out,
            r"(?s)^HTTP/1.1 100 Continue\s+HTTP/1.1 200.*Connection: close\s+posted$",
        )

    def test_what_is_not_a_request_gets_an_answer_that_says_so(self):
        out = self.with_list(
            ["files.test"],
            "printf 'GET / HTTP/1.1\\r\\n\\r\\n' | busybox nc 127.0.0.1 61080",
        )
        self.assertIn("400 troupe: this is a proxy", out)

    def test_a_listed_host_that_is_down_is_no_refusal(self):
        out = self.with_list(
            ["127.0.0.2", "gone.test"], f"{CURL} http://127.0.0.2:1 http://gone.test"
        )
        self.assertRegex(
            out, "cannot reach 127.0.0.2:1.*\n.*gone.test:80: the name does not"
        )
        self.assertEqual(self.refusals(), [])

    @on("sandlock", "docker-remote")
    def large_bodies_pass_whole_in_both_directions(self):
        data = random.Random(1).randbytes(6_000_000).hex().encode()
        (self.files / "big").write_bytes(data)
        url = f"http://{self.site().address}/big"
        # Through a proxy, BusyBox's wget cannot post.
        echo = (
            f"{CURL} --data-binary @big {url}"
            if self.provider == "sandlock"
            else "cat big"
        )
        slowly = f"{GET} {url} | (sleep 1; cat) > big; {echo} | md5sum"
        out = self.with_list(["127.0.0.2"], slowly)
        self.assertEqual(out.split()[0], hashlib.md5(data).hexdigest())

    def test_more_connections_than_tunnels_wait_their_turn(self):
        url = f"http://{self.site().address}/hello?[1-700]"
        out = self.with_list(
            ["127.0.0.2"], f"{CURL} -Z --parallel-max 300 --parallel-immediate '{url}'"
        )
        self.assertEqual(out, "hello" * 700)

    def test_a_model_is_told_of_the_list_and_of_a_refusal(self):
        self.addCleanup(SCRIPT.pop, "getter")
        call = {
            "call": "execute_command",
            "args": {"command": f"{CURL} https://notfiles.test"},
        }
        SCRIPT["getter"] = [call, {"say": "{{result}}"}]
        words = self.flow(
            {"agent": "getter", "action": "go"},
            agents={"getter": {}},
            sandbox={"network": ["files.test"]},
        )
        self.assertIn(
            "may not reach notfiles.test:443: it is not among", self.troupe(*words)
        )
        self.assertIn(
            "only these hosts: files.test.", self.troupe("where", "flow.yaml")
        )


class RealPrograms(Fixture):
    def secure_site(self):
        certificate = self.folder / "files.pem"
        make_certificate(certificate, "files.test")
        self.trusting = {"ca.pem": certificate.read_text()}
        return self.site(PUBLIC, certificate)

    def test_pip_and_git_work_over_tls_and_an_unlisted_server_sees_nothing(self):
        site, unlisted = self.secure_site(), self.site(PUBLIC)
        shutil.copytree(SERVICES / "index", self.files / "simple")
        script = (
            "git init -q work; cd work; echo cloned > f; git add f; "
            "git -c user.name=t -c user.email=t@t.invalid commit -qm f; "
            "git clone -q --bare . ../repo.git; git -C ../repo.git update-server-info"
        )
        subprocess.run(
            ["sh", "-ec", script], cwd=self.files, env=self.environment, check=True
        )
        root, other = (f"https://files.test:{it.port}" for it in (site, unlisted))
        env = {
            "PIP_INDEX_URL": f"{root}/simple",
            "PIP_EXTRA_INDEX_URL": other,
            "PIP_RETRIES": 0,
        }
        env |= dict.fromkeys(("PIP_CERT", "GIT_SSL_CAINFO"), "/workspace/ca.pem")
        out = self.with_list(
            [f"files.test:{site.port}"],
            f"git clone -q {root}/repo.git; ! git clone -q {other}/repo.git x",
            "python3 -m greeting; cat repo/f",
            env=env,
            files=self.trusting,
            packages={"pip": ["greeting"]},
        )
        self.assertEqual((out, unlisted.connections), ("installed\ncloned", 0))

    def test_apt_downloads_several_files(self):
        url = f"http://files.test:{self.site(PUBLIC).port}/hello"
        fetch = f"/usr/lib/apt/apt-helper -qq -o APT::Sandbox::User=root download-file {url} a '' {url}?2 b ''"
        self.assertEqual(
            self.with_list(["files.test"], f"{fetch} >&2; cat a b"), "hellohello"
        )

    def test_the_host_s_own_proxy_is_used_and_its_password_stays_there(self):
        upstream = self.enterContext(UpstreamProxy(self.site()))
        direct = self.site(PUBLIC)
        for name in "http_proxy", "https_proxy":
            self.environment[name] = f"http://me:p%40ss@{upstream.address}"
        self.environment["no_proxy"] = "files.test"
        urls = (
            "http://far.test/hello",
            "-p http://far.test:81/hello",
            f"http://files.test:{direct.port}/hello",
        )
        command = (
            "; ".join(f"{CURL} {each}" for each in urls) + "; env | grep -c me:p; true"
        )
        self.assertEqual(
            self.with_list(["far.test", "files.test"], command), "hello" * 3 + "0"
        )
        lines = [head.split("\r\n")[0] for head in upstream.heads]
        self.assertEqual(
            lines,
            ["GET http://far.test/hello HTTP/1.1", "CONNECT far.test:81 HTTP/1.1"],
        )
        for head in upstream.heads:
            self.assertIn(base64.b64encode(b"me:p@ss").decode(), head)


class Setup(Fixture):
    @on("sandlock", "docker")
    def the_setup_s_network_ends_with_it(self):
        site = self.site()
        get = f"{GET} http://{site.address}/hello"
        forced = f"http_proxy=http://127.0.0.1:61080 {get}"
        for usual, for_setup in (False, [site.address]), (["files.test"], True):
            out = self.with_list(
                usual,
                f"{get}; {forced}; cat got",
                setup_network=for_setup,
                setup=[f"{get} > got"],
                start=[f"! {forced}"],
            )
            self.assertEqual(out, "hello")
        self.assertEqual(len(site.requests), 2)

    def test_a_connection_that_the_setup_left_open_is_ended(self):
        site = self.site()
        connect = f"printf 'CONNECT {site.address} HTTP/1.1\\r\\n\\r\\n'"
        later = "until [ -e go ]; do sleep 0.05; done; printf 'GET /hello HTTP/1.0\\r\\n\\r\\n'"
        left = (
            f"(({connect}; {later}) | busybox nc 127.0.0.1 61080 > got; touch over) &"
        )
        out = self.with_list(
            False,
            "touch go; until [ -e over ]; do sleep 0.05; done; cat got",
            setup_network=True,
            setup=[f"{left} until [ -s got ]; do sleep 0.05; done"],
        )
        self.assertEqual(
            (out.strip(), site.requests), ("HTTP/1.1 200 Connection established", [])
        )


class OwnLoopback(Fixture):
    @on("sandlock", "sandlock-user")
    def a_sandbox_with_no_network_has_one_and_not_the_host_s(self):
        hosts = self.site("127.0.0.1")
        own = "echo own > index.html; busybox httpd -p 127.0.0.1:8000"
        unix = "python3 -c 'import socket; socket.socket(socket.AF_UNIX)' || echo no"
        out = self.output(
            f"{own}; {GET} http://127.0.0.1:8000 http://{hosts.address}; {unix}"
        )
        self.assertEqual((out, hosts.connections), ("own\nno", 0))

    def test_it_is_reached_directly_beside_a_list(self):
        own = "echo own > index.html; busybox httpd -p 127.0.0.1:8000"
        self.assertEqual(
            self.with_list(["files.test"], f"{own}; {CURL} 127.0.0.1:8000"), "own"
        )


class Refusals(Fixture):
    def test_a_list_that_cannot_be_enforced_or_read_starts_nothing(self):
        for provider, settings, words in [
            ("local", {"network": ["a.test"]}, "local cannot honour 'network'"),
            ("kubernetes", {"network": ["a.test"]}, "cannot honour 'network'"),
            ("e2b", {"network": ["a.test:1"]}, "takes no ports"),
            (
                "e2b",
                {"network": False, "setup_network": True},
                "honour 'setup_network'",
            ),
            ("docker", {"setup_network": ["a.test"]}, "cannot take away a network"),
            ("docker", {"network": ["https://a.test/"]}, "no scheme, path or range"),
            ("docker", {"network": ["*"]}, "write NAME, *.NAME or ADDRESS"),
            ("docker", {"network": ["a.test:0"]}, "from 1 to 65535"),
            ("docker", {"network": [], "packages": {"pip": "a"}}, "network off"),
        ]:
            self.provider = provider
            self.assertIn(words, self.failure("true", sandbox=settings, status=2))
        self.use("sandlock-bare")
        said = self.failure("true", sandbox={"network": ["a.test"]}, status=2)
        self.assertIn("needs namespaces", said)


if __name__ == "__main__":
    main()
