"""Examines a TLS certificate whose issuer is unknown.

OpenSSL stops verifying at an unknown issuer, which a browser may still accept by completing the chain. The
certificate may also be expired or for another host, which no browser accepts.
"""

import asyncio
from datetime import UTC, datetime

import aiohttp
from cryptography import x509
from service_identity import CertificateError, VerificationError
from service_identity.cryptography import verify_certificate_hostname, verify_certificate_ip_address

from linkspider.core import urls
from linkspider.core.checks.outcome import Reason


class CertificateReader(aiohttp.Fingerprint):
    """Captures a server's certificate when it is passed as the `ssl` argument of an aiohttp request.

    Its fingerprint matches no certificate, so the connection closes after the handshake and no request is
    sent.
    """

    def __init__(self) -> None:
        super().__init__(bytes(32))
        self._certificate = b""

    def check(self, transport: asyncio.Transport) -> None:
        self._certificate = transport.get_extra_info("ssl_object").getpeercert(binary_form=True)
        super().check(transport)

    def diagnose(self, host: str) -> Reason:
        """Return TLS_EXPIRED or TLS_WRONG_NAME if one applies to the certificate, else TLS_UNKNOWN_ISSUER."""
        verify = verify_certificate_ip_address if urls.is_ip_address(host) else verify_certificate_hostname
        try:
            certificate = x509.load_der_x509_certificate(self._certificate)
            if not certificate.not_valid_before_utc <= datetime.now(UTC) <= certificate.not_valid_after_utc:
                return Reason.TLS_EXPIRED
            verify(certificate, host.strip("[]").rstrip("."))
        except VerificationError:
            return Reason.TLS_WRONG_NAME
        except (ValueError, CertificateError):
            pass
        return Reason.TLS_UNKNOWN_ISSUER
