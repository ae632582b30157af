//! The network guard: which addresses `glm_http_request` may connect to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use url::{Host, Url};

use base::error::{Code, Result};

/// The blocks of IANA's special-purpose registry that are not globally reachable, and multicast.
const SPECIAL_V4: &[([u8; 4], u32)] = &[
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

/// Every address of the URL's host, if all of them are public or the user has allowed the host.
pub async fn checked(url: &Url, allowed_hosts: &[String]) -> Result<Vec<SocketAddr>> {
    let not_http = || Code::InvalidArgument.error("a URL must start with http:// or https://");
    if !matches!(url.scheme(), "http" | "https") {
        return Err(not_http());
    }
    let host = url.host().ok_or_else(not_http)?;
    let port = url.port_or_known_default().ok_or_else(not_http)?;
    let addresses = match host {
        Host::Ipv4(address) => vec![(address, port).into()],
        Host::Ipv6(address) => vec![(address, port).into()],
        Host::Domain(name) => tokio::net::lookup_host((name, port))
            .await
            .map_err(|error| {
                Code::InvalidArgument.error(format!("cannot resolve `{name}`: {error}"))
            })?
            .collect(),
    };
    judge(&host.to_string(), port, &addresses, allowed_hosts)?;
    Ok(addresses)
}

fn judge(host: &str, port: u16, addresses: &[SocketAddr], allowed_hosts: &[String]) -> Result<()> {
    let with_port = format!("{host}:{port}");
    for entry in allowed_hosts {
        let entry = entry.trim();
        if entry.eq_ignore_ascii_case(host) || entry.eq_ignore_ascii_case(&with_port) {
            return Ok(());
        }
    }
    for address in addresses.iter().map(SocketAddr::ip) {
        if !is_public(address) {
            return Err(Code::Forbidden.error(format!(
                "`{host}` is {address}, which is not a public address. The user can add \
                 \"{with_port}\" to `allow_hosts` under [workspace] in their config.toml"
            )));
        }
    }
    Ok(())
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    for (start, prefix_length) in SPECIAL_V4 {
        let host_bits = 32 - prefix_length;
        if address.to_bits() >> host_bits == u32::from_be_bytes(*start) >> host_bits {
            return false;
        }
    }
    true
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let embedded = |high: u16, low: u16| {
        is_public_v4(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)))
    };
    match address.segments() {
        // NAT64 and 6to4 lead to the IPv4 address inside them.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
        // These blocks are for protocol assignments such as Teredo, and for documentation.
        [0x2001, 0..0x200 | 0xdb8, ..] | [0x3fff, 0..0x1000, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use proptest::prelude::*;

    use super::*;

    /// Only for numeric hosts, which are judged without a look-up or a connection.
    fn passes(host: &str) -> bool {
        let url = Url::parse(&format!("http://{host}/")).unwrap();
        assert!(url.domain().is_none(), "{host}");
        checked(&url, &[]).now_or_never().unwrap().is_ok()
    }

    #[test]
    fn only_public_addresses_pass() {
        let refused = "0 127.1 0x7f.1 0177.0.0.1 10.1.2.3 100.127.0.1 169.254.0.1 172.31.255.255 \
            192.168.0.1 224.0.0.1 255.255.255.255 [::] [::1] [::127.0.0.1] [fe80::1] [fd00::1] \
            [ff02::1] [2001::1] [2001:db8::1]";
        for host in refused.split(' ') {
            assert!(!passes(host), "{host}");
        }
        for host in "11.0.0.1 100.128.0.1 172.32.0.1 223.0.0.1 [2600::1]".split(' ') {
            assert!(passes(host), "{host}");
        }
    }

    #[test]
    fn one_private_address_among_many_refuses_a_host_unless_it_is_allowed() {
        let addresses = ["11.0.0.1:80", "10.0.0.1:80"].map(|address| address.parse().unwrap());
        let allowed_by =
            |entry: &str| judge("db.test", 80, &addresses, &[entry.to_owned()]).is_ok();
        assert_eq!(
            ["DB.test", "db.test:80", "db.test:81", "test"].map(allowed_by),
            [true, true, false, false]
        );
    }

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn every_spelling_of_an_address_gets_the_same_answer(bits: u32) {
            let address = Ipv4Addr::from_bits(bits);
            let high = bits >> 16;
            let low = bits & 0xffff;
            let public = passes(&address.to_string());
            let special = address.is_private() || address.is_loopback() || address.is_multicast();
            prop_assert!(!(public && special));
            for host in [
                format!("{bits}"),
                format!("{bits:#x}"),
                format!("0{bits:o}"),
                format!("[::ffff:{address}]"),
                format!("[64:ff9b::{address}]"),
                format!("[2002:{high:x}:{low:x}::1]"),
            ] {
                prop_assert_eq!(passes(&host), public, "{}", host);
            }
        }
    }
}
