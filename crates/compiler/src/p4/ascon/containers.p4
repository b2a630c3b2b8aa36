// Include this just before a declaration. It takes the block's fields to be in hdr.pc and md.pc.
//
// The linear layer reads slices of these words. Unless they are pinned, the compiler spends
// minutes on ways to split them.
{{containers}}
