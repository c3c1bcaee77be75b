"""`watch`: reloading when the file has settled, however it was saved."""

import json
import shutil

import pytest
import yaml

from harness.cluster import Cluster, holders
from harness.config import render
from harness.observe import assert_stays, reloads, wait_for_reloads

# Several times as long as the proxy lets a file settle.
A_WHILE = 0.7


class Watched(Cluster):
    def text(self, names):
        """The file with these backends. They come last, so that it is valid when cut off before any but the first."""
        self.list_backends(names)
        config = json.loads(render(self.proxy.config))
        pool = config.pop("pools")["app"]
        pool["backends"] = pool.pop("backends")
        return yaml.safe_dump({**config, "pools": {"app": pool}}, sort_keys=False)

    def expect_reload(self, count, names):
        wait_for_reloads(self.proxy, count)
        assert holders(self.proxy) == set(names)
        assert reloads(self.proxy) == (count, 0)

    def expect_no_reload(self):
        before = reloads(self.proxy)
        assert_stays(lambda: reloads(self.proxy) == before, A_WHILE)


@pytest.fixture
def make_watched(ringway, http_backend):
    return lambda watch=True, start=True: Watched(ringway, http_backend, "a", top={"watch": watch}, start=start)


@pytest.fixture
def watched(make_watched):
    return make_watched()


def point(link, target):
    """Makes or replaces a symlink in one step."""
    draft = link.with_name("new link")
    draft.symlink_to(target)
    draft.replace(link)


def write_in_place(path, text):
    path.write_text(text)


def rename_into_place(path, text):
    path.with_suffix(".tmp").write_text(text)
    path.with_suffix(".tmp").replace(path)


def move_aside_and_write(path, text):
    path.replace(path.with_suffix(".bak"))
    path.write_text(text)


@pytest.mark.parametrize("save", [write_in_place, rename_into_place, move_aside_and_write])
def test_each_save_is_loaded(watched, save):
    for count, names in enumerate(["ab", "c"], 1):
        save(watched.proxy.config_path, watched.text(names))
        watched.expect_reload(count, names)


def test_a_file_that_is_held_open_is_not_loaded_until_it_is_closed(watched):
    text = watched.text("bc")
    cut = text.index("    - name: c")
    with watched.proxy.config_path.open("w") as file:
        file.write(text[:cut])
        file.flush()
        assert watched.proxy.command("check").returncode == 0
        watched.expect_no_reload()
        assert holders(watched.proxy) == {"a"}
        file.write(text[cut:])
    watched.expect_reload(1, "bc")


def test_a_file_that_is_emptied_long_before_it_is_written_is_no_failure(watched):
    with watched.proxy.config_path.open("w") as file:
        watched.expect_no_reload()
        file.write(watched.text("b"))
    watched.expect_reload(1, "b")


def test_a_swapped_symlink_is_followed_and_its_new_target_is_watched(make_watched, private_dir):
    watched = make_watched(start=False)
    link, first, second = watched.proxy.config_path, private_dir() / "first.yaml", private_dir() / "second.yaml"
    first.write_text(watched.text("a"))
    second.write_text(watched.text("b"))
    point(link, first)
    watched.proxy.start()

    point(link, second)
    watched.expect_reload(1, "b")
    second.write_text(watched.text("c"))
    watched.expect_reload(2, "c")
    assert watched.proxy.command("reload").returncode == 0


def test_a_swapped_directory_is_followed_as_in_a_kubernetes_volume(make_watched):
    watched = make_watched(start=False)
    directory = watched.proxy.directory

    def publish(names):
        (directory / f"..{names}").mkdir()
        (directory / f"..{names}" / "ringway.yaml").write_text(watched.text(names))
        point(directory / "..data", f"..{names}")

    publish("a")
    point(watched.proxy.config_path, "..data/ringway.yaml")
    watched.proxy.start()
    for count, (old, new) in enumerate(["ab", "bc"], 1):
        publish(new)
        shutil.rmtree(directory / f"..{old}")
        watched.expect_reload(count, new)


def test_the_last_of_a_burst_of_saves_wins(watched):
    for text in [watched.text(names) for names in ["b", "c"] * 10 + ["d"]]:
        watched.proxy.config_path.write_text(text)
    watched.proxy.wait_for_metric("ringway_backend_up", 1, backend="d")
    assert holders(watched.proxy) == {"d"}
    assert reloads(watched.proxy)[1] == 0


@pytest.mark.parametrize("content", ["listeners: [", ""], ids=["broken", "empty"])
def test_a_bad_save_is_refused_and_the_next_is_loaded(watched, content):
    proxy = watched.proxy
    proxy.config_path.write_text(content)
    wait_for_reloads(proxy, 1, "failure")
    proxy.wait_for_log(r"ringway\.yaml:\d+:\d+: ")
    assert holders(proxy) == {"a"}
    proxy.config_path.write_text(watched.text("b"))
    wait_for_reloads(proxy, 1)
    assert (holders(proxy), reloads(proxy)) == ({"b"}, (1, 1))


def test_a_deleted_file_changes_nothing_and_is_loaded_when_it_is_back(watched):
    watched.proxy.config_path.unlink()
    assert_stays(lambda: watched.proxy.fetch().backend == "a", A_WHILE)
    watched.proxy.config_path.write_text(watched.text("b"))
    wait_for_reloads(watched.proxy, 1)
    assert holders(watched.proxy) == {"b"}


def test_other_files_in_the_directory_are_ignored(watched):
    (watched.proxy.directory / ".ringway.yaml.swp").write_text("anything")
    watched.expect_no_reload()
    assert reloads(watched.proxy) == (0, 0)


def test_watching_is_off_by_default_and_a_reload_turns_it_on_and_off(make_watched):
    watched = make_watched(start=False)
    proxy = watched.proxy
    del proxy.config["watch"]
    proxy.write_config()
    proxy.start()
    proxy.config["watch"] = True
    proxy.write_config()
    watched.expect_no_reload()

    assert proxy.command("reload").returncode == 0
    proxy.config["watch"] = False
    proxy.write_file(watched.text("b"))
    watched.expect_reload(2, "b")
    proxy.write_file(watched.text("c"))
    watched.expect_no_reload()
