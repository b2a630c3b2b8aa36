//! Frames that every target must treat alike.

/// The first fragment of an IPv6 packet, which ends before its last extension header. Its Ethernet
/// padding looks like that header, and says that the packet is TCP.
pub fn first_fragment_with_false_padding() -> Vec<u8> {
    const FRAGMENT: u8 = 44;
    const OPTIONS: u8 = 60;
    const TCP: u8 = 6;
    [
        &[2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1, 0x86, 0xdd][..],
        &[0x60, 0, 0, 0, 0, 16, FRAGMENT, 64],
        &[0xfd; 32],
        &[OPTIONS, 0, 0, 1, 0, 0, 0, 7],
        &[OPTIONS, 0, 1, 4, 0, 0, 0, 0],
        &[TCP, 0, 1, 4, 0, 0, 0, 0],
    ]
    .concat()
}
