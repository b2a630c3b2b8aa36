// Include this just before a declaration. It takes the block's fields to be in hdr.pc and md.pc.
//
// The state's words need whole containers of 32 bits, and that leaves those of 16 for the rest.
// Unless they are pinned, the compiler does not find this out.
{{containers}}
@pa_container_size("ingress", "hdr.pc.outer.dst", 8, 8, 8, 8, 8, 8)
@pa_container_size("ingress", "hdr.pc.outer.src", 8, 8, 8, 8, 8, 8)
