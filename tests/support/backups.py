"""A control plane whose etcd can be backed up and restored, as an administrator would do it."""

import json
import shutil
import subprocess

from eventrules.sandbox import ControlPlane


class RestorableControlPlane(ControlPlane):
    def back_up(self):
        self._etcdctl("snapshot", "save", "backup.db")

    def restore(self):
        """Leaves the API server stopped."""
        self.stop_api_server()
        self._processes.kill("etcd")
        flags = self._etcd_flags(self._peer_url)
        shutil.rmtree(self.folder / flags["data-dir"])
        member = ("data-dir", "initial-cluster", "initial-advertise-peer-urls")
        self._etcdctl("snapshot", "restore", "backup.db", *(f"--{f}={flags[f]}" for f in member))
        self._processes.start("etcd", flags)

    def bump_revision(self, past):
        """As `etcdutl snapshot restore --bump-revision --mark-compacted`, which this etcd lacks."""
        revision = 0
        while revision <= past:
            reply = self._etcdctl("put", "bump", "", "--write-out=json")
            revision = json.loads(reply)["header"]["revision"]
        self._etcdctl("compact", str(revision))

    def compact(self):
        """Drops every version there has been so far. The API server's caches keep theirs."""
        self.bump_revision(past=0)

    def _etcd_flags(self, peer_url):
        self._peer_url = peer_url
        return super()._etcd_flags(peer_url)

    def _etcdctl(self, *arguments):
        command = [
            self.kubectl.with_name("etcdctl"),
            f"--endpoints={self._etcd}",
            f"--cacert={self._etcd_authority.certificate}",
            f"--cert={self._etcd_certificate.certificate}",
            f"--key={self._etcd_certificate.key}",
            *arguments,
        ]
        done = subprocess.run(command, cwd=self.folder, env={}, capture_output=True, text=True)
        assert done.returncode == 0, f"etcdctl {arguments}: {done.stderr}"
        return done.stdout
