// What a generated function and its caller use. `runtime.c` has the rest of the program.
#pragma once
#include <stddef.h>
#include <stdint.h>

// The reference is built without the pragmas, under which LLVM's own vectorizer would run.
#ifdef PRAGMAS
#define PRAGMA(text) _Pragma(text)
#else
#define PRAGMA(text)
#endif
#define SUBJECT __attribute__((noinline))
#define CALLER __attribute__((optnone, noinline)) static
#define LONGEST(...) longest((long[]){__VA_ARGS__}, sizeof((long[]){__VA_ARGS__}) / sizeof(long))

typedef void Caller(int n, int m, int stride, int32_t k, float f);
// Ends with a null.
extern Caller *const callers[];

long longest(const long *lengths, int count);
// Random elements that end where their page does. All of them count toward the call's digest.
void *make_array(long length, size_t size, size_t alignment);
// Makes a field of each element of the last array a float of `width` bytes from -100 to 100.
void holds_floats(size_t offset, size_t width, int are_whole);
// In a call whose arrays overlap, the elements to spare for that, and one of so many offsets. Else 0.
long overlap_room(void);
long overlap_offset(void);

// Each adds to the call's digest.
void see(uint64_t number);
void see_float(double number);
void see_bytes(const void *start, size_t count);
