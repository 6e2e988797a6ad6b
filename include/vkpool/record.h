/* Writes a vkpool trace from inside an allocator. C99 or C++, with nothing to link.
 *
 *   vkpool_recorder* recorder = vkpool_record_open(getenv("MY_TRACE"), "my-model");
 *   vkpool_record_mark(recorder, "step");
 *   vkpool_record_alloc(recorder, id, bytes, "conv1");   after the memory is handed out
 *   vkpool_record_return(recorder, id);                  before it can be handed out again
 *   vkpool_record_close(recorder);
 *
 * Any thread may call any function but open and close: each event is one write to a stdio stream,
 * which the C library locks. Every function accepts a null recorder and does nothing. Texts may be
 * null, and are cut at 255 bytes.
 */
#ifndef VKPOOL_RECORD_H
#define VKPOOL_RECORD_H

/* NOLINTBEGIN: this is C. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__GNUC__) && (defined(__unix__) || defined(__APPLE__))
#include <sys/resource.h>
#define VKPOOL_RECORD_HAS_SIZE_LIMIT
#endif

#ifdef __cplusplus
#define VKPOOL_RECORD_CAST(type, value) static_cast<type>(value)
#define VKPOOL_RECORD_NULL nullptr
#else
#define VKPOOL_RECORD_CAST(type, value) ((type)(value))
#define VKPOOL_RECORD_NULL NULL
#endif

typedef struct vkpool_recorder {
  FILE* file;
  /* The limit on a file's size, or 0 for none, and the bytes offered to the file under it. */
  uint64_t size_limit;
  uint64_t offered;
} vkpool_recorder;

/* Zero-initialise this struct, and set the fields that you know. */
typedef struct vkpool_record_request {
  /* Any number that no other live request has: an address will do. */
  uint64_t id;
  /* The size in bytes. It may be 0 if there is a dtype; the shape then gives the size. */
  uint64_t size;
  /* Up to 64 dimensions. A dtype with rank 0 describes a scalar. */
  const int64_t* shape;
  size_t rank;
  /* "f32", "f16", "i64" and so on. If `size` is set, an unknown dtype such as "q4_0" is dropped. */
  const char* dtype;
  const char* tag;
  uint64_t alignment;
  uint64_t stream;
  /* Nonzero if the request asks for a block of its own. */
  int separate;
} vkpool_record_request;

/* What a Vulkan allocator knows beyond that. Zero-initialise it too. Each field takes the number
 * that Vulkan's own structs hold. */
typedef struct vkpool_record_resource {
  /* VkBufferUsageFlags2 or VkImageUsageFlags. */
  uint64_t usage;
  /* VkBufferCreateFlags or VkImageCreateFlags. */
  uint32_t flags;
  /* The VkMemoryPropertyFlags that the program requires and prefers; neither means device-local. */
  uint32_t required;
  uint32_t preferred;
  /* The rest is for an image, whose VkFormat is not 0. The request's `size` is then what the device
   * requires. */
  uint32_t format;
  uint32_t image_type;
  uint32_t extent[3];
  uint32_t mips;
  uint32_t layers;
  uint32_t samples;
  int linear_tiling;
  /* Only the first 64 are recorded. */
  const uint32_t* view_formats;
  size_t view_format_count;
} vkpool_record_resource;

/* The rest, up to vkpool_record_open, is internal. */

enum { VKPOOL_RECORD_TEXT_BYTES = 255, VKPOOL_RECORD_RANK = 64 };

typedef struct vkpool_record_line {
  /* Room for two texts that are all escapes, a full shape or list of formats, and the other fields.
   */
  char text[2 * 6 * VKPOOL_RECORD_TEXT_BYTES + 21 * VKPOOL_RECORD_RANK + 1024];
  size_t length;
} vkpool_record_line;

static inline void vkpool_record_put(vkpool_record_line* line, const char* text) {
  const size_t length = strlen(text);
  memcpy(line->text + line->length, text, length);
  line->length += length;
}

static inline void vkpool_record_put_number(vkpool_record_line* line, const char* before,
                                            uint64_t number) {
  char digits[21];
  size_t first = sizeof digits - 1;
  digits[first] = '\0';
  do {
    digits[--first] = VKPOOL_RECORD_CAST(char, '0' + number % 10);
    number /= 10;
  } while (number != 0);
  vkpool_record_put(line, before);
  vkpool_record_put(line, digits + first);
}

/* Returns the length of the UTF-8 character that starts here, or 0 if the bytes are invalid. */
static inline size_t vkpool_record_character(const char* text) {
  const unsigned lead = VKPOOL_RECORD_CAST(unsigned char, text[0]);
  const size_t length = lead < 0x80   ? 1
                        : lead < 0xC2 ? 0
                        : lead < 0xE0 ? 2
                        : lead < 0xF0 ? 3
                        : lead < 0xF5 ? 4
                                      : 0;
  unsigned least = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  unsigned most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  size_t place;
  for (place = 1; place < length; ++place, least = 0x80, most = 0xBF) {
    const unsigned byte = VKPOOL_RECORD_CAST(unsigned char, text[place]);
    if (byte < least || byte > most) return 0;
  }
  return length;
}

static inline void vkpool_record_put_text(vkpool_record_line* line, const char* before,
                                          const char* text) {
  size_t taken = 0;
  if (!text) return;
  vkpool_record_put(line, before);
  vkpool_record_put(line, "\"");
  while (text[taken] != '\0') {
    const unsigned byte = VKPOOL_RECORD_CAST(unsigned char, text[taken]);
    const size_t length = vkpool_record_character(text + taken);
    if (taken + (length == 0 ? 1 : length) > VKPOOL_RECORD_TEXT_BYTES) break;
    if (length == 0) {
      vkpool_record_put(line, "\\ufffd");
    } else if (byte < 0x20 || byte == '"' || byte == '\\') {
      vkpool_record_put(line, "\\u00");
      line->text[line->length++] = "0123456789abcdef"[byte / 16];
      line->text[line->length++] = "0123456789abcdef"[byte % 16];
    } else {
      memcpy(line->text + line->length, text + taken, length);
      line->length += length;
    }
    taken += length == 0 ? 1 : length;
  }
  vkpool_record_put(line, "\"");
}

static inline void vkpool_record_put_nonzero(vkpool_record_line* line, const char* before,
                                             uint64_t number) {
  if (number != 0) vkpool_record_put_number(line, before, number);
}

static inline void vkpool_record_put_resource(vkpool_record_line* line,
                                              const vkpool_record_resource* resource) {
  size_t view;
  vkpool_record_put_nonzero(line, ",\"usage\":", resource->usage);
  if (resource->required != 0 || resource->preferred != 0)
    vkpool_record_put_number(line, ",\"memory\":", resource->required);
  vkpool_record_put_nonzero(line, ",\"prefer\":", resource->preferred);
  if (resource->format == 0) {
    vkpool_record_put_nonzero(line, ",\"buffer_flags\":", resource->flags);
    return;
  }
  vkpool_record_put_number(line, ",\"image\":{\"type\":\"", resource->image_type + 1);
  vkpool_record_put_number(line, "d\",\"extent\":[", resource->extent[0]);
  vkpool_record_put_number(line, ",", resource->extent[1]);
  vkpool_record_put_number(line, ",", resource->extent[2]);
  vkpool_record_put_number(line, "],\"format\":", resource->format);
  vkpool_record_put_nonzero(line, ",\"mips\":", resource->mips);
  vkpool_record_put_nonzero(line, ",\"layers\":", resource->layers);
  vkpool_record_put_nonzero(line, ",\"samples\":", resource->samples);
  vkpool_record_put_nonzero(line, ",\"flags\":", resource->flags);
  for (view = 0; view < resource->view_format_count && view < VKPOOL_RECORD_RANK; ++view)
    vkpool_record_put_number(line, view == 0 ? ",\"view_formats\":[" : ",",
                             resource->view_formats[view]);
  if (view > 0) vkpool_record_put(line, "]");
  vkpool_record_put(line, resource->linear_tiling ? ",\"tiling\":\"linear\"}" : "}");
}

static inline int vkpool_record_is_dtype(const char* dtype) {
  const char* const known = " f64 f32 f16 bf16 i64 i32 i16 i8 u64 u32 u16 u8 bool ";
  const char* found = dtype && *dtype ? known : VKPOOL_RECORD_NULL;
  for (; found && (found = strstr(found + 1, dtype)) != VKPOOL_RECORD_NULL;) {
    if (found[-1] == ' ' && found[strlen(dtype)] == ' ') return 1;
  }
  return 0;
}

static inline uint64_t vkpool_record_size_limit(void) {
#ifdef VKPOOL_RECORD_HAS_SIZE_LIMIT
  struct rlimit limit;
  /* 0 would mean no limit, so a limit of 0 becomes 1, in which no line fits either. */
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
    return limit.rlim_cur == 0 ? 1 : limit.rlim_cur;
#endif
  return 0;
}

/* A write past the limit would kill the program with SIGXFSZ. */
static inline int vkpool_record_has_room(vkpool_recorder* recorder, size_t bytes) {
#ifdef VKPOOL_RECORD_HAS_SIZE_LIMIT
  if (recorder->size_limit != 0)
    return __atomic_add_fetch(&recorder->offered, bytes, __ATOMIC_RELAXED) <= recorder->size_limit;
#endif
  (void)recorder;
  (void)bytes;
  return 1;
}

static inline void vkpool_record_write(vkpool_recorder* recorder, vkpool_record_line* line,
                                       const char* ending) {
  vkpool_record_put(line, ending);
  /* Stop after a failed write, so that no event follows a broken line. */
  if (!ferror(recorder->file) && vkpool_record_has_room(recorder, line->length))
    fwrite(line->text, 1, line->length, recorder->file);
}

static inline void vkpool_record_with_id(vkpool_recorder* recorder, const char* start, uint64_t id,
                                         const uint64_t* size) {
  vkpool_record_line line;
  if (!recorder) return;
  line.length = 0;
  vkpool_record_put_number(&line, start, id);
  if (size) vkpool_record_put_number(&line, ",\"size\":", *size);
  vkpool_record_write(recorder, &line, "},\n");
}

/* Returns null if `path` is null, or if the file cannot be opened; errno then says why. With a null
 * `name`, the trace is named after its file. */
static inline vkpool_recorder* vkpool_record_open(const char* path, const char* name) {
  vkpool_record_line line;
  vkpool_recorder* recorder =
      path ? VKPOOL_RECORD_CAST(vkpool_recorder*, malloc(sizeof *recorder)) : VKPOOL_RECORD_NULL;
  if (!recorder) return VKPOOL_RECORD_NULL;
  recorder->file = fopen(path, "wb");
  if (!recorder->file) {
    free(recorder);
    return VKPOOL_RECORD_NULL;
  }
  recorder->size_limit = vkpool_record_size_limit();
  recorder->offered = 0;
  line.length = 0;
  vkpool_record_put(&line,
                    "{\"format\":\"vkpool-trace\",\"version\":1,\"recording\":true,\"meta\":{"
                    "\"stated_memory\":true");
  vkpool_record_put_text(&line, ",\"name\":", name);
  vkpool_record_write(recorder, &line, "},\"events\":[\n");
  fflush(recorder->file);
  return recorder;
}

/* `resource` may be null. */
static inline void vkpool_record_alloc_resource(vkpool_recorder* recorder,
                                                const vkpool_record_request* request,
                                                const vkpool_record_resource* resource) {
  vkpool_record_line line;
  size_t axis;
  const int shaped = (request->dtype || request->rank > 0) && request->rank <= VKPOOL_RECORD_RANK &&
                     !(resource && resource->format != 0);
  if (!recorder) return;
  line.length = 0;
  vkpool_record_put_number(&line, "{\"op\":\"alloc\",\"id\":", request->id);
  if (request->size > 0 || !shaped) vkpool_record_put_number(&line, ",\"size\":", request->size);
  if (shaped) {
    vkpool_record_put(&line, ",\"shape\":[");
    for (axis = 0; axis < request->rank; ++axis)
      vkpool_record_put_number(&line, axis == 0 ? "" : ",",
                               VKPOOL_RECORD_CAST(uint64_t, request->shape[axis]));
    vkpool_record_put(&line, "]");
  }
  if (request->size == 0 || vkpool_record_is_dtype(request->dtype))
    vkpool_record_put_text(&line, ",\"dtype\":", request->dtype);
  if (request->alignment > 1)
    vkpool_record_put_number(&line, ",\"alignment\":", request->alignment);
  if (request->stream != 0) vkpool_record_put_number(&line, ",\"stream\":", request->stream);
  if (request->separate) vkpool_record_put(&line, ",\"separate\":true");
  if (resource) vkpool_record_put_resource(&line, resource);
  vkpool_record_put_text(&line, ",\"tag\":", request->tag);
  vkpool_record_write(recorder, &line, "},\n");
}

static inline void vkpool_record_alloc_request(vkpool_recorder* recorder,
                                               const vkpool_record_request* request) {
  vkpool_record_alloc_resource(recorder, request, VKPOOL_RECORD_NULL);
}

static inline void vkpool_record_alloc(vkpool_recorder* recorder, uint64_t id, uint64_t size,
                                       const char* tag) {
  const vkpool_record_request request = {
      id, size, VKPOOL_RECORD_NULL, 0, VKPOOL_RECORD_NULL, tag, 0, 0, 0};
  vkpool_record_alloc_request(recorder, &request);
}

static inline void vkpool_record_return(vkpool_recorder* recorder, uint64_t id) {
  vkpool_record_with_id(recorder, "{\"op\":\"return\",\"id\":", id, VKPOOL_RECORD_NULL);
}

/* Records that one operation, such as a kernel or a render pass, reads or writes these live
 * requests. Call it after the operation's outputs are allocated. `vkpool what-if` needs uses to
 * tell how long memory is really needed. */
static inline void vkpool_record_use_together(vkpool_recorder* recorder, const uint64_t* ids,
                                              size_t count) {
  vkpool_record_line line;
  size_t each;
  if (!recorder) return;
  line.length = 0;
  for (each = 0; each < count; ++each) {
    /* One write keeps the events of other threads out of all but the longest operations. */
    if (line.length > sizeof line.text - 128) {
      vkpool_record_write(recorder, &line, "");
      line.length = 0;
    }
    vkpool_record_put_number(&line, "{\"op\":\"use\",\"id\":", ids[each]);
    vkpool_record_put(&line, each == 0 ? "},\n" : ",\"together\":true},\n");
  }
  vkpool_record_write(recorder, &line, "");
}

static inline void vkpool_record_use(vkpool_recorder* recorder, uint64_t id) {
  vkpool_record_use_together(recorder, &id, 1);
}

/* These two record the blocks that your allocator takes and frees, for the policy `recorded`. Block
 * ids are separate from request ids. Record a block before the request that needed it. */
static inline void vkpool_record_reserve(vkpool_recorder* recorder, uint64_t id, uint64_t size) {
  vkpool_record_with_id(recorder, "{\"op\":\"reserve\",\"id\":", id, &size);
}

static inline void vkpool_record_release(vkpool_recorder* recorder, uint64_t id) {
  vkpool_record_with_id(recorder, "{\"op\":\"release\",\"id\":", id, VKPOOL_RECORD_NULL);
}

/* Records that the program asked for its cache to be emptied. */
static inline void vkpool_record_clear(vkpool_recorder* recorder) {
  vkpool_record_line line;
  line.length = 0;
  if (recorder) vkpool_record_write(recorder, &line, "{\"op\":\"clear\"},\n");
}

/* Makes everything recorded so far survive a crash. Call this before a fork, too. */
static inline void vkpool_record_flush(vkpool_recorder* recorder) {
  if (recorder) fflush(recorder->file);
}

/* Starts a phase, such as a step, a token or a frame, and flushes. */
static inline void vkpool_record_mark(vkpool_recorder* recorder, const char* name) {
  vkpool_record_line line;
  if (!recorder) return;
  line.length = 0;
  vkpool_record_put(&line, "{\"op\":\"mark\"");
  vkpool_record_put_text(&line, ",\"name\":", name);
  vkpool_record_write(recorder, &line, "},\n");
  vkpool_record_flush(recorder);
}

/* Returns 0 if the whole trace was written. Without this call, or after a failure, the trace reads
 * as cut short.
 */
static inline int vkpool_record_close(vkpool_recorder* recorder) {
  vkpool_record_line line;
  int failed;
  if (!recorder) return 0;
  line.length = 0;
  vkpool_record_write(recorder, &line, "{\"op\":\"end\"}\n]}\n");
  failed = ferror(recorder->file) || !vkpool_record_has_room(recorder, 0);
  failed = fclose(recorder->file) != 0 || failed;
  free(recorder);
  return failed ? -1 : 0;
}
/* NOLINTEND */

#endif
