"""Certificates for the servers of a sandbox and their clients."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

_LIFETIME = timedelta(days=365)
_CLOCK_SKEW = timedelta(hours=1)
_SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=True,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    key_cert_sign=True,
    crl_sign=False,
    encipher_only=False,
    decipher_only=False,
)


class KeyPair(NamedTuple):
    certificate: Path
    key: Path


class Authority:
    """Issues certificates as PEM files in `folder`. Its own key stays in memory.

    With a `root`, it is an intermediate that the root has signed.
    """

    def __init__(self, folder: Path, name: str, root: "Authority | None" = None) -> None:
        self._folder = folder
        self._key = _new_key()
        self._name = _subject(f"eventrules-sandbox-{name}-ca")
        self.certificate = folder / f"{name}-ca.crt"
        issuer = root or self
        constraints = x509.BasicConstraints(ca=True, path_length=0 if root else 1)
        draft = (
            issuer._draft(self._name, self._key)
            .add_extension(constraints, critical=True)
            .add_extension(_SIGNS_CERTIFICATES, critical=True)
        )
        self.certificate.write_bytes(issuer._sign(draft))

    def issue_for_server(self) -> KeyPair:
        hosts = [x509.IPAddress(ip_address("127.0.0.1")), x509.DNSName("localhost")]
        return self._issue(
            _subject("localhost"),
            # etcd is also its own client.
            x509.ExtendedKeyUsage(
                [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
            ),
            x509.SubjectAlternativeName(hosts),
        )

    def issue_for_client(self, user: str, *groups: str) -> KeyPair:
        return self._issue(
            _subject(user, *groups), x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])
        )

    def _issue(self, subject: x509.Name, *extensions: x509.ExtensionType) -> KeyPair:
        key = _new_key()
        draft = self._draft(subject, key)
        for extension in extensions:
            draft = draft.add_extension(extension, critical=False)
        stem = self._folder / f"{x509.random_serial_number():x}"
        pair = KeyPair(stem.with_suffix(".crt"), stem.with_suffix(".key"))
        pair.certificate.write_bytes(self._sign(draft))
        write_key(pair.key, key)
        return pair

    def _draft(
        self, subject: x509.Name, key: ec.EllipticCurvePrivateKey
    ) -> x509.CertificateBuilder:
        now = datetime.now(UTC)
        # Python 3.13 verifies strictly, and wants both key identifiers.
        own_id = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
        issuer_id = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        return (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self._name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - _CLOCK_SKEW)
            .not_valid_after(now + _LIFETIME)
            .add_extension(own_id, critical=False)
            .add_extension(issuer_id, critical=False)
        )

    def _sign(self, draft: x509.CertificateBuilder) -> bytes:
        return draft.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def write_key(path: Path, key: ec.EllipticCurvePrivateKey | None = None) -> None:
    """Write a private key, a new one by default, for its owner's eyes only."""
    path.touch(mode=0o600)
    path.write_bytes(
        (key or _new_key()).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
    )


def _new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def _subject(name: str, *groups: str) -> x509.Name:
    organizations = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in groups]
    return x509.Name([*organizations, x509.NameAttribute(NameOID.COMMON_NAME, name)])
