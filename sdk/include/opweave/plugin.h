/* The C interface between opweave and a plugin's library.
 *
 * A library exports one symbol, `opweave_plugin`, and links nothing of opweave. The host hands it
 * a table of functions. Tables and structs only ever grow at their end and start with their size,
 * so a library built against this header loads in every later release.
 *
 * No exception, and no ownership of memory, crosses this interface. Strings are UTF-8 and end in a
 * zero. The host copies what it is given before it returns. What the host gives out lives until the
 * running translation returns. Translations may run on several threads, each with its own call. */
#ifndef OPWEAVE_PLUGIN_H
#define OPWEAVE_PLUGIN_H

/* NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OPWEAVE_ABI_VERSION 2

#ifdef _WIN32
#define OPWEAVE_EXPORT __declspec(dllexport)
#else
#define OPWEAVE_EXPORT __attribute__((visibility("default")))
#endif

/* An immutable value, valid until the running translation returns. */
typedef uint64_t opweave_value;
/* What a host function returns when it fails; `last_error` says why. Passing it on to another host
 * function fails that one too, so C code may check only its last result. */
#define OPWEAVE_FAILED ((opweave_value)0)
/* Python's None, and an omitted input of an ONNX node. */
#define OPWEAVE_NONE ((opweave_value)1)

/* Element types have the numbers of ONNX's TensorProto.DataType; 0 is unknown. */
typedef int32_t opweave_dtype;

enum {
  OPWEAVE_KIND_NONE = 0,
  /* Python's numbers. The first three are either constant or known only at run time. */
  OPWEAVE_KIND_BOOL = 1,
  OPWEAVE_KIND_INT = 2,
  OPWEAVE_KIND_FLOAT = 3,
  OPWEAVE_KIND_COMPLEX_NUMBER = 4,
  /* Also devices ("cpu"), layouts ("strided") and memory formats ("channels_last"). */
  OPWEAVE_KIND_STRING = 5,
  OPWEAVE_KIND_DTYPE = 6,
  /* A list or tuple whose length is known while converting. */
  OPWEAVE_KIND_LIST = 7,
  OPWEAVE_KIND_TENSOR = 8,
  /* A tensor of complex numbers, held as its real and imaginary parts. */
  OPWEAVE_KIND_COMPLEX_TENSOR = 9,
  /* An ONNX sequence of tensors, whose length is known only at run time. */
  OPWEAVE_KIND_SEQUENCE = 10,
  /* A piece of the PyTorch program, such as a branch of torch.cond; see `call_graph`. */
  OPWEAVE_KIND_GRAPH = 11,
  /* A finished ONNX graph, to be an attribute of a node; see `begin_subgraph`. */
  OPWEAVE_KIND_SUBGRAPH = 12
};

/* Arithmetic on ints, with Python's rounding. A bool counts as 0 or 1. */
enum {
  OPWEAVE_SIZE_ADD = 0,
  OPWEAVE_SIZE_SUBTRACT = 1,
  OPWEAVE_SIZE_MULTIPLY = 2,
  OPWEAVE_SIZE_FLOOR_DIVIDE = 3,
  OPWEAVE_SIZE_MODULO = 4,
  OPWEAVE_SIZE_MIN = 5,
  OPWEAVE_SIZE_MAX = 6,
  /* These give a bool. */
  OPWEAVE_SIZE_LESS = 7,
  OPWEAVE_SIZE_EQUAL = 8
};

/* Flags of `opweave_invocation`. */
enum {
  /* The ONNX node is spelled for the opset being written, not for opset 26. */
  OPWEAVE_INVOKE_EXACT = 1
};

/* Flags of `opweave_call`. */
enum {
  /* The user vouches that no tensor holds a NaN or an infinity, so none needs a guard. */
  OPWEAVE_CALL_FINITE = 1,
  /* The target has float16 but no float32, so there is nothing to widen a half to. */
  OPWEAVE_CALL_HALF_ONLY = 2
};

/* What is known of a value. The caller sets `size`. */
typedef struct opweave_info {
  uint32_t size;
  int32_t kind;
  /* Of a tensor's or a sequence's elements; of a number; or the value of a DTYPE. */
  opweave_dtype dtype;
  /* Whether a number's value, or a tensor's contents, are known while converting. */
  int32_t is_constant;
  /* A list's length, or the rank of a tensor or of a sequence's elements; -1 if unknown. */
  int64_t length;
  /* The least and the greatest value of an int or a bool; both are the value of a constant. */
  int64_t lowest;
  int64_t highest;
  /* The value of a constant number. */
  double real;
  double imag;
  /* The value of a string; otherwise null. */
  const char* text;
} opweave_info;

/* One use of an op, as handed to a translation. */
typedef struct opweave_call {
  uint32_t size;
  /* The ONNX opset being written. */
  int32_t opset;
  /* Such as "aten::add.Tensor" or "onnx::Softmax". */
  const char* op;
  /* All arguments in the signature's order, with defaults filled in. An onnx:: op has its inputs,
   * then its attributes; the last input is a list where ONNX takes any number of them. */
  const char* const* names;
  const opweave_value* arguments;
  size_t argument_count;
  /* How many of the arguments may be given by position; for an onnx:: op, its inputs. */
  size_t positional_count;
  /* How many results the caller awaits, with lists counted by their items; 0 if unknown. */
  size_t result_count;
  uint64_t flags;
} opweave_call;

/* One use of an op, as asked for by a translation. The caller sets `size`. */
typedef struct opweave_invocation {
  uint32_t size;
  uint32_t flags;
  /* "aten::add" (the overload is chosen by the arguments), "aten::add.Tensor", "onnx::Add",
   * "com.acme::Swish" for a domain of the plugin's manifest, or one of Python's operators: "+". */
  const char* op;
  /* Null for an argument given by position. The named arguments of a node are its attributes. */
  const char* const* names;
  const opweave_value* arguments;
  size_t argument_count;
  /* How many outputs a node gets, returned as a list; or 0 for the fewest that it can have. */
  size_t output_count;
} opweave_invocation;

/* Returns the op's result (a list, for several), or OPWEAVE_FAILED to decline. Whatever a declining
 * translation has emitted is undone. */
typedef opweave_value (*opweave_translation)(const opweave_call* call, void* data);

/* Computes `row_count` rows of each result of a transform from the same rows of each source. A row
 * is one index of the first axis. Elements are contiguous, and types under 8 bits take a byte for
 * each. It runs while the model is written, on any thread and perhaps twice for a row, and may call
 * no host function. Returns null, or why it fails, in text that lives until its thread calls it
 * again. */
typedef const char* (*opweave_kernel)(const void* parameters, size_t row_count,
                                      const void* const* sources, void* const* results);

typedef struct opweave_registrar opweave_registrar;

typedef struct opweave_host {
  uint32_t size;
  uint32_t abi_version;

  /* Gives a translation the name by which the manifest's rows know it. Only while loading. */
  void (*register_function)(opweave_registrar* registrar, const char* name,
                            opweave_translation translation, void* data);

  /* Says why the translation declines. Returns OPWEAVE_FAILED. */
  opweave_value (*decline)(const opweave_call* call, const char* reason);
  /* Why the last host function failed; valid until another one fails. */
  const char* (*last_error)(const opweave_call* call);
  /* Tells the user something about this op, provided that the translation succeeds. */
  void (*warn)(const opweave_call* call, const char* message);

  /* Fills `info`, and returns `value`. */
  opweave_value (*describe)(const opweave_call* call, opweave_value value, opweave_info* info);
  /* A list's item, or a complex tensor's real (0) or imaginary (1) part. */
  opweave_value (*item)(const opweave_call* call, opweave_value value, size_t index);
  /* The sizes of a tensor, or of a sequence's elements, as a list of ints. Fails on unknown rank.
   */
  opweave_value (*shape)(const opweave_call* call, opweave_value tensor);
  /* A small tensor's elements as a flat list of numbers, or None if they are not known. */
  opweave_value (*contents)(const opweave_call* call, opweave_value tensor);

  /* A constant number, string or dtype, from `kind` and the fields that hold such a value. */
  opweave_value (*make_literal)(const opweave_call* call, const opweave_info* info);
  opweave_value (*make_list)(const opweave_call* call, const opweave_value* items, size_t count);
  /* A constant tensor from contiguous elements; types under 8 bits take a byte for each. */
  opweave_value (*make_constant)(const opweave_call* call, opweave_dtype dtype,
                                 const int64_t* shape, size_t rank, const void* elements);
  opweave_value (*make_complex)(const opweave_call* call, opweave_value real, opweave_value imag);

  /* A tensor of `dtype` from a tensor, a number, a string or a flat list of numbers. */
  opweave_value (*to_tensor)(const opweave_call* call, opweave_value value, opweave_dtype dtype);
  /* The number in a tensor of one element. */
  opweave_value (*to_scalar)(const opweave_call* call, opweave_value tensor);
  /* The DTYPE that PyTorch promotes a list of tensors and numbers to. None items are skipped. */
  opweave_value (*result_type)(const opweave_call* call, opweave_value operands);
  /* Computes with two ints symbolically; nodes appear only if the result is needed at run time. */
  opweave_value (*size_arithmetic)(const opweave_call* call, int32_t operation, opweave_value left,
                                   opweave_value right);
  /* States the type of a tensor or a sequence, and returns it. `dtype` may be 0 and `shape` None to
   * leave them as they are; a None in `shape` is a size known only at run time. */
  opweave_value (*state_type)(const opweave_call* call, opweave_value tensor, opweave_dtype dtype,
                              opweave_value shape);

  /* Translates another op, or emits a node. */
  opweave_value (*invoke)(const opweave_call* call, const opweave_invocation* invocation);

  /* Nodes emitted between begin and end form a subgraph, which may use any enclosing value. What is
   * made in it may not be used after it ends. `begin_subgraph` returns None. */
  opweave_value (*begin_subgraph)(const opweave_call* call);
  /* Appends an input of kind TENSOR or SEQUENCE; `shape` is as in `state_type`. */
  opweave_value (*subgraph_input)(const opweave_call* call, int32_t kind, opweave_dtype dtype,
                                  opweave_value shape);
  /* Takes a list of outputs and returns a SUBGRAPH; or takes OPWEAVE_FAILED and abandons it. */
  opweave_value (*end_subgraph)(const opweave_call* call, opweave_value outputs);
  /* Lowers a GRAPH here, on a list of arguments, and returns the list of its results. */
  opweave_value (*call_graph)(const opweave_call* call, opweave_value graph,
                              opweave_value arguments);

  /* Makes the model stop with an error wherever the bool `condition` is false; `reason` tells the
   * user why. Returns `tensor`, which may be None, in a form that is ready only after the check. */
  opweave_value (*assume)(const opweave_call* call, opweave_value tensor, opweave_value condition,
                          const char* reason);

  /* Says that the translation is broken. In a pass this ends the conversion; elsewhere it is
   * `decline`. Returns OPWEAVE_FAILED. */
  opweave_value (*fail)(const opweave_call* call, const char* reason);
  /* The value of an option of the running pass. */
  opweave_value (*option)(const opweave_call* call, const char* name);
  /* The standard node that computes a tensor, spelled as in opset 26, or None. It is a list of the
   * op ("onnx::Cast"), the list of its arguments' names, and the list of their values. */
  opweave_value (*producer)(const opweave_call* call, opweave_value tensor);
  /* Only in a pass: a list with the op of each use of a tensor in the graph that the pass was
   * given, and "output" for each graph that returns it. */
  opweave_value (*users)(const opweave_call* call, opweave_value tensor);
  /* Reads a floating constant, or what is computed from weights alone, piece by piece. Gives a list
   * of its largest finite magnitude, whether all of it is finite, and whether it comes from a
   * weight of the model; or None for another tensor. */
  opweave_value (*magnitude)(const opweave_call* call, opweave_value tensor);
  /* Makes weights that `kernel` computes piece by piece while the model is written, and returns
   * their list. `sources` lists constants, or what is computed from weights alone. `results` has a
   * list for each: its DTYPE, its shape, and what its name adds to the first source's. All have the
   * same size on their first axis. The host copies `parameters`; the same kernel, bytes, sources
   * and results give the same weights again. */
  opweave_value (*transform)(const opweave_call* call, opweave_value sources, opweave_value results,
                             opweave_kernel kernel, const void* parameters, size_t parameter_size);
} opweave_host;

/* What a library exports, as `opweave_plugin`. */
typedef struct opweave_plugin_entry {
  uint32_t size;
  /* The oldest host that will do: the OPWEAVE_ABI_VERSION that the library was built with. */
  uint32_t abi_version;
  /* Registers the library's translations. May be called more than once; `host` is the same each
   * time and outlives the library. */
  void (*load)(const opweave_host* host, opweave_registrar* registrar);
} opweave_plugin_entry;

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming) */

#endif
