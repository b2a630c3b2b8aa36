//! The one `unsafe` block around every vector instruction.

/// Defines methods whose bodies are intrinsics of the instruction set that the file is named for.
macro_rules! intrinsics {
    ($(fn $name:ident($($parameters:tt)*) $(-> $result:ty)? $body:block)*) => {$(
        #[inline(always)]
        fn $name($($parameters)*) $(-> $result)? {
            // SAFETY: the CPU has the instructions, as the `isa` module explains. A pointer here
            // comes from an array of the size that is read or written, and need not be aligned.
            unsafe { $body }
        }
    )*};
}

pub(super) use intrinsics;
