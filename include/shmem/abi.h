/* Compiler options that change a type which the program shares with the library. */
#ifndef ISOSHMEM_ABI_H
#define ISOSHMEM_ABI_H

#if (defined(__x86_64__) && __LDBL_MANT_DIG__ != 64) || (defined(__aarch64__) && __LDBL_MANT_DIG__ != 113)
#error "Isoshmem was built for the usual long double. Leave out -mlong-double-64 or -mlong-double-128."
#endif

/* The elements of a maxloc reduction, among others, would lose their padding. */
struct isoshmem_padded {
    char isoshmem_first;
    long isoshmem_second;
};
typedef char isoshmem_cannot_be_included_under_pragma_pack_or_fpack_struct
    [sizeof(struct isoshmem_padded) == 2 * sizeof(long) ? 1 : -1];

/* With -funsigned-char or -fsigned-char, the routines that compare chars become those for the same sign. */
#if defined(__x86_64__) && defined(__CHAR_UNSIGNED__)
#define ISOSHMEM_RENAME_CHAR(prefix, suffix)                                                                 \
    ISOSHMEM_PRAGMA(redefine_extname prefix##_char##suffix prefix##_uchar##suffix)
#elif !defined(__x86_64__) && !defined(__CHAR_UNSIGNED__)
#define ISOSHMEM_RENAME_CHAR(prefix, suffix)                                                                 \
    ISOSHMEM_PRAGMA(redefine_extname prefix##_char##suffix prefix##_schar##suffix)
#endif

#ifdef ISOSHMEM_RENAME_CHAR
#define ISOSHMEM_PRAGMA(words) _Pragma(#words)
#define ISOSHMEM_RENAME_ORDERED(prefix, suffix)                                                              \
    ISOSHMEM_RENAME_CHAR(prefix, _min##suffix) ISOSHMEM_RENAME_CHAR(prefix, _max##suffix)
ISOSHMEM_RENAME_ORDERED(shmem, _reduce)
ISOSHMEM_RENAME_ORDERED(pshmem, _reduce)
ISOSHMEM_RENAME_ORDERED(shmemx, _reduce_nb)
ISOSHMEM_RENAME_ORDERED(shmemx, _reduce_scatter)
ISOSHMEM_RENAME_ORDERED(shmemx, _reduce_scatter_nb)
#endif

#endif
