#include "executor/executor.hpp"

#include <chrono>
#include <utility>

#include "executor/loop.hpp"
#include "executor/upload_threads.hpp"
#include "os/process.hpp"
#include "threads/pool.hpp"

namespace ringscribe::detail {
namespace {

using namespace std::chrono_literals;

std::shared_ptr<Pool> pool_of(const Executor& executor, const Pool::Shape& shape) {
  return std::make_shared<Pool>(executor.loop->context(), executor.starter, shape);
}

}  // namespace

Executor::Executor(const RuntimeOptions& given, std::shared_ptr<FileSystem> disk)
    : options(given),
      files(std::move(disk)),
      starter(std::make_shared<ThreadStarter>(given.threads)),
      queues(std::make_shared<ProducerQueues>(options)),
      loop(std::make_unique<Loop>(*queues, *starter)),
      writers(pool_of(*this, {.kind = {"rs-write"}, .patience = 5ms})),
      disks(pool_of(*this, {.kind = {"rs-disk"}, .patience = 5ms})),
      encoders(pool_of(*this, {{"rs-encode", true}, options.encoder_threads})),
      archiver(pool_of(*this, {.kind = {"rs-archive", true}, .patience = 2s})),
      handlers(pool_of(*this, {{"rs-handlers", true}})),
      uploaders(std::make_shared<UploadThreads>(files, starter)),
      printer(pool_of(*this, {{"rs-console"}})),
      console(std::make_shared<Console>(*printer)),
      pid_(process_id()) {
  // Whoever places the threads hears of a failure at once, and may give up the right to afterwards.
  if (starter->has_options()) {
    try {
      for (const auto& pool : {writers, disks, encoders, archiver, handlers, printer}) {
        pool->start_threads();
      }
    } catch (...) {
      stop();
      throw;
    }
  }
}

Executor::~Executor() { stop(); }

void Executor::stop() noexcept {
  starter->stop();
  const bool printed = console->wait();
  loop->stop();
  for (const auto& pool : {writers, disks, encoders, archiver, handlers}) {
    pool->stop();
  }
  printer->stop(printed);  // A thread that is stuck in a write cannot be joined.
}

bool Executor::inherited() const noexcept { return pid_ != process_id(); }

}  // namespace ringscribe::detail
