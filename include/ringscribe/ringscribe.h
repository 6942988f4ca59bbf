/* The C interface of ringscribe. It needs C99 or C++11, and no header of any other library.
 *
 * All functions are thread-safe, and none throws. A handle must not be in use when it is freed.
 * Strings are UTF-8, and end in a NUL. Whatever a pointer points to is copied before the function
 * returns, apart from the context of a callback.
 *
 * Each struct of options begins with `struct_size`, which you set to its `sizeof`. A member that is
 * zero has its default, and NULL for the whole struct gives all defaults. Later versions only
 * append members, so a program needs no new build for them. */
#ifndef RINGSCRIBE_RINGSCRIBE_H
#define RINGSCRIBE_RINGSCRIBE_H

#include <stddef.h>
#include <stdint.h>

#define RS_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rs_runtime rs_runtime;
typedef struct rs_writer rs_writer;
typedef struct rs_series rs_series;
typedef struct rs_row rs_row;
typedef struct rs_distribution rs_distribution;

/* What a function that returns `int` returns. One that returns a handle gives NULL for an error. */
enum {
  RS_OK = 0,
  /* No error: a rule kept the call off, it was dropped, or the writer is closed or disabled. */
  RS_NOT_RECORDED = 1,
  RS_ERROR_ARGUMENT = -1, /* A mistake in the program, such as a bad option, tag or shape. */
  RS_ERROR_SYSTEM = -2,   /* The system refused, as a full disk does. */
  RS_ERROR_TIMEOUT = -3,
  RS_ERROR_MEMORY = -4
};

/* These three describe the calling thread's latest error. Success does not clear them. The message
 * is never NULL, and lasts until the thread's next error. The last is such as ENOSPC. */
RS_API const char* rs_error_message(void);
RS_API int rs_error_code(void);
RS_API int rs_error_errno(void);

/* Such as "0.3.0". */
RS_API const char* rs_version(void);

/* Arrays */

enum {
  RS_FLOAT16 = 1,
  RS_BFLOAT16,
  RS_FLOAT32,
  RS_FLOAT64,
  RS_INT8,
  RS_INT16,
  RS_INT32,
  RS_INT64,
  RS_UINT8,
  RS_UINT16,
  RS_UINT32,
  RS_UINT64,
  RS_BOOL
};
enum { RS_MAX_RANK = 8 };

/* An array in host memory. Strides count elements. If they are NULL, the array is row-major. */
typedef struct rs_array {
  const void* data;
  int32_t dtype;
  int32_t rank;
  int64_t shape[RS_MAX_RANK];
  const int64_t* strides;
} rs_array;

/* An array with one axis. */
RS_API rs_array rs_vector(const void* data, int32_t dtype, size_t count);

/* Runtimes. A writer that names none uses the default one. */

typedef struct rs_runtime_options {
  uint64_t struct_size;
  uint64_t ring_bytes;
  uint64_t payload_bytes;
  uint64_t encoder_threads;
  /* The CPUs on which its threads may run. */
  const int32_t* cpus;
  uint64_t cpu_count;
  /* Their nice value, if `has_nice` is not zero or `nice` is not. */
  int32_t nice;
  int32_t has_nice;
  /* Called first on each of them, with `context`. Threads may start as long as the runtime or one
   * of its writers lives, and a forked child starts its own. */
  void (*on_start)(void* context);
  void* context;
} rs_runtime_options;

RS_API rs_runtime* rs_runtime_start(const rs_runtime_options* options);
/* Its threads stop once its writers are closed too. Like each `_free`, it ignores NULL. */
RS_API void rs_runtime_free(rs_runtime* runtime);

/* By default every accepted call is written before the process dies of a signal. Zero stops that.
 */
RS_API int rs_flush_on_fatal_signals(int on);

/* Writers */

/* Says whether calls at a step record. It runs in each call, on the calling thread. */
typedef int (*rs_record_if)(void* context, int64_t step);

enum { RS_OVERFLOW_BLOCK, RS_OVERFLOW_DROP };
enum { RS_CLOCK_PRECISE, RS_CLOCK_COARSE };
enum { RS_COMPRESSION_NONE, RS_COMPRESSION_GZIP };
enum { RS_RANKS_IGNORE, RS_RANKS_SUB_RUNS, RS_RANKS_FIRST_ONLY };
/* Ranks and children are workers of their run; or nothing is; or named sub-runs are too. */
enum { RS_COMBINE_USUAL = 0, RS_COMBINE_NONE = -1, RS_COMBINE_NAMED = 1 };

/* The members are those of the C++ `WriterOptions`. Times are in seconds. */
typedef struct rs_writer_options {
  uint64_t struct_size;
  const rs_runtime* runtime;
  int32_t overflow;
  int32_t clock;
  int32_t compression;
  int32_t ranks;
  double flush_interval;
  /* UINT64_MAX is never. */
  uint64_t rotate_bytes;
  double rotate_interval;
  uint64_t disk_budget;
  double merge_wait;
  int32_t combine;
  int32_t exact_scalars;
  const char* sub_run;
  const char* file_suffix;
  /* The standing rule is one of these two: steps that are multiples of a number, or a function. */
  int64_t every_n_steps;
  rs_record_if record_if;
  /* These two run on a thread of the runtime, and no longer once the writer has been closed. By
   * default the message goes to stderr. `number` is such as ENOSPC. */
  void (*on_error)(void* context, int number, const char* message);
  void (*on_warning)(void* context, const char* message);
  /* Goes to all three callbacks. */
  void* context;
} rs_writer_options;

/* Creates the directory and the first event file. */
RS_API rs_writer* rs_writer_open(const char* directory, const rs_writer_options* options);

/* Writes all that was recorded, and frees the handle, even if it returns an error. The run's
 * workers, series, rows and distributions then record nothing, and each must still be freed. On a
 * worker, it ends only that worker. */
RS_API int rs_writer_close(rs_writer* writer);

/* Each waits until the calls before it would survive a kill, or for `sync` a power loss, and
 * returns the first error since the last such wait. */
RS_API int rs_writer_flush(const rs_writer* writer);
RS_API int rs_writer_sync(const rs_writer* writer);
/* A flush that gives up with RS_ERROR_TIMEOUT. The work goes on. */
RS_API int rs_writer_flush_within(const rs_writer* writer, double seconds);
/* Asks for a flush, and does not wait. */
RS_API int rs_writer_request_flush(const rs_writer* writer);
/* Says that training goes on from a checkpoint, so that viewers discard points from `step` on. */
RS_API int rs_writer_resume_from(const rs_writer* writer, int64_t step);
/* Has the close record that the run has failed, and why. */
RS_API int rs_writer_mark_failed(const rs_writer* writer, const char* why);
/* Allocates now what this thread's first call would allocate. */
RS_API int rs_writer_prepare_thread(const rs_writer* writer);

/* 1 if a call at the step would record, and else 0, as for NULL. Ask it before costly work. */
RS_API int rs_should_record(const rs_writer* writer, int64_t step);

/* The counters of the C++ `Stats`. Set `struct_size` before the call. */
typedef struct rs_stats {
  uint64_t struct_size;
  uint64_t accepted;
  uint64_t written;
  uint64_t dropped;
  uint64_t failed;
  uint64_t late;
  double blocked_seconds;
} rs_stats;

RS_API int rs_writer_stats(const rs_writer* writer, rs_stats* stats);

typedef struct rs_worker_options {
  uint64_t struct_size;
  const char* name;
  const char* prefix;
  int64_t every_n_steps;
  rs_record_if record_if;
  void* context;
} rs_worker_options;

/* A writer on the same run whose calls count as one contributor, whichever threads make them. It
 * ends when it has been closed and its series are freed. */
RS_API rs_writer* rs_writer_worker(const rs_writer* writer, const rs_worker_options* options);

/* Recording. Each of these returns RS_OK, RS_NOT_RECORDED or an error. Neither a value nor a
 * failing disk gives an error here. */

RS_API int rs_scalar(const rs_writer* writer, const char* tag, double value, int64_t step);
/* Several as one event. */
RS_API int rs_scalars(const rs_writer* writer, const char* const* tags, const double* values,
                      size_t count, int64_t step);
/* `buckets` is a number of equal ones, or 0 for TensorFlow's exponential ones. */
RS_API int rs_histogram(const rs_writer* writer, const char* tag, const rs_array* values,
                        int64_t step, int64_t buckets);
RS_API int rs_text(const rs_writer* writer, const char* tag, const char* markdown, int64_t step);

/* Which axis of an image holds its 1, 3 or 4 channels. */
enum { RS_CHANNELS_AUTOMATIC, RS_CHANNELS_LAST, RS_CHANNELS_FIRST, RS_CHANNELS_NONE };

typedef struct rs_image_options {
  uint64_t struct_size;
  int32_t channels;
  int32_t normalize;
  int64_t columns;
  int64_t padding;
} rs_image_options;

/* Pixels are RS_UINT8, RS_BOOL, or floating point from 0 to 1. A batch becomes a grid. */
RS_API int rs_image(const rs_writer* writer, const char* tag, const rs_array* pixels, int64_t step,
                    const rs_image_options* options);
/* The bytes of a PNG, JPEG, GIF or BMP file. */
RS_API int rs_encoded_image(const rs_writer* writer, const char* tag, const void* bytes,
                            size_t size, int64_t step);

/* Series. A series is a scalar's tag that is looked up once. */

enum {
  RS_REDUCE_NONE,
  RS_REDUCE_MEAN,
  RS_REDUCE_SUM,
  RS_REDUCE_MIN,
  RS_REDUCE_MAX,
  RS_REDUCE_LAST
};

/* The members are those of the C++ `SeriesOptions` and `Window`. */
typedef struct rs_series_options {
  uint64_t struct_size;
  int32_t reduce;
  int32_t spread;
  uint64_t contributors;
  int32_t per_thread;
  int32_t window_percentiles;
  int64_t window_steps;
  double window_seconds;
  const char* display_name;
  const char* description;
  int64_t every_n_steps;
  rs_record_if record_if;
  void* context;
} rs_series_options;

RS_API rs_series* rs_writer_series(const rs_writer* writer, const char* tag,
                                   const rs_series_options* options);
RS_API void rs_series_free(rs_series* series);

RS_API int rs_series_record(const rs_series* series, double value, int64_t step);
/* For a series with RS_REDUCE_MEAN. */
RS_API int rs_series_record_weighted(const rs_series* series, double value, double weight,
                                     int64_t step);
/* A point for each of the steps. Values whose element of `mask` is zero are left out. It may be
 * NULL. */
RS_API int rs_series_record_many(const rs_series* series, const rs_array* values,
                                 const rs_array* steps, const rs_array* mask);
/* Many values of one step, which show as their mean, with `/min`, `/max` and `/count`. */
RS_API int rs_series_record_many_at(const rs_series* series, const rs_array* values, int64_t step,
                                    const rs_array* mask);

/* Rows. A row is a fixed list of scalar tags, whose values are given as one array and make one
 * event. All its tags get the options. */

RS_API rs_row* rs_writer_row(const rs_writer* writer, const char* const* tags, size_t count,
                             const rs_series_options* options);
RS_API void rs_row_free(rs_row* row);

/* The array has a value for each tag, and any dtype. */
RS_API int rs_row_record(const rs_row* row, const rs_array* values, int64_t step);

/* Distributions count values, such as latencies, and give their quantiles at each interval. */

typedef struct rs_distribution_options {
  uint64_t struct_size;
  double interval;
  const double* quantiles;
  uint64_t quantile_count;
  double expected_interval;
} rs_distribution_options;

RS_API rs_distribution* rs_writer_distribution(const rs_writer* writer, const char* tag,
                                               const rs_distribution_options* options);
RS_API void rs_distribution_free(rs_distribution* distribution);

RS_API int rs_distribution_add(const rs_distribution* distribution, double value);
RS_API int rs_distribution_add_count(const rs_distribution* distribution, double value,
                                     uint64_t count);
RS_API int rs_distribution_add_many(const rs_distribution* distribution, const rs_array* values);

#ifdef __cplusplus
}
#endif

#endif
