#include "run/scheduler.h"

#include <condition_variable>
#include <deque>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>

#include "core/error.h"
#include "core/text.h"
#include "run/setup.h"

namespace vkpool {
namespace {

class Batch {
 public:
  struct File {
    std::string name;
    std::string path;
    std::vector<std::string> warnings;
    std::string error;
  };

  Batch(const std::vector<std::string>& paths, const LoadOptions& options, const PlanJobs& plan,
        Observer& observer)
      : paths_(paths), options_(options), plan_(plan), observer_(observer), files_(paths.size()) {}

  std::vector<File> run(size_t threads) && {
    threads_ = threads;
    {
      std::vector<std::jthread> helpers;
      try {
        while (helpers.size() + 1 < threads) helpers.emplace_back([this] { work(); });
      } catch (const std::system_error&) {
        const std::lock_guard guard(mutex_);
        observer_.warn(fmt::format("the system allows only {} of {} jobs at once",
                                   helpers.size() + 1, threads));
      }
      work();
    }
    if (crash_) std::rethrow_exception(crash_);
    return std::move(files_);
  }

 private:
  struct Task {
    std::shared_ptr<const Trace> trace;
    Job job;
    /// The job's share of the whole batch.
    double weight = 0;
  };

  /// Jobs go before loads, so that a trace leaves memory as early as it can.
  void work() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock,
                    [&] { return !tasks_.empty() || next_file_ < paths_.size() || loading_ == 0; });
      if (crash_ || (tasks_.empty() && next_file_ == paths_.size())) return;
      try {
        if (tasks_.empty()) {
          load_next(lock);
        } else {
          run_next(lock);
        }
      } catch (...) {
        if (!lock.owns_lock()) lock.lock();
        crash_ = std::current_exception();
        loading_ = 0;
      }
      changed_.notify_all();
    }
  }

  void load_next(std::unique_lock<std::mutex>& lock) {
    const size_t number = next_file_++;
    ++loading_;
    lock.unlock();
    LoadOptions options = options_;
    // Several files keep the threads busy by themselves, and the bar is then for all of them.
    options.threads = paths_.size() == 1 ? threads_ : 1;
    if (paths_.size() == 1) options.progress = observer_.progress_of_reading(paths_[0]);
    std::shared_ptr<const Trace> trace;
    try {
      trace = std::make_shared<const Trace>(load_for_report(paths_[number], options));
      files_[number] = {trace->name, trace->path, trace->warnings};
    } catch (const InputError& error) {
      files_[number].error = error.what();
    }
    std::vector<Job> jobs = trace ? plan_(number, *trace) : std::vector<Job>();
    lock.lock();
    if (loading_ > 0) --loading_;
    for (Job& job : jobs)
      tasks_.push_back({trace, std::move(job), fraction(1, jobs.size() * paths_.size())});
  }

  void run_next(std::unique_lock<std::mutex>& lock) {
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    double reported = 0;
    const auto progress = [&](double share) {
      const std::lock_guard guard(mutex_);
      done_ += (share - std::exchange(reported, share)) * task.weight;
      observer_.progress(task.trace->name, done_);
    };
    task.job(progress);
    progress(1);
    task = {};
    lock.lock();
  }

  const std::vector<std::string>& paths_;
  const LoadOptions& options_;
  const PlanJobs& plan_;
  Observer& observer_;
  std::vector<File> files_;
  size_t threads_ = 1;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> tasks_;
  size_t next_file_ = 0;
  size_t loading_ = 0;
  double done_ = 0;
  std::exception_ptr crash_;
};

}  // namespace

BatchOutcome run_batch(const std::vector<std::string>& files, const LoadOptions& options,
                       size_t threads, const PlanJobs& plan, Observer& observer) {
  std::vector<Batch::File> loaded = Batch(files, options, plan, observer).run(threads);
  BatchOutcome outcome;
  std::map<std::string, std::string> path_by_name;
  for (Batch::File& file : loaded) {
    for (const std::string& warning : file.warnings) observer.warn(warning);
    if (file.error.empty()) {
      const auto [other, is_new] = path_by_name.try_emplace(file.name, file.path);
      if (!is_new) file.error = name_clash(file.name, other->second, file.path);
    }
    outcome.usable.push_back(file.error.empty());
    if (!file.error.empty()) outcome.errors.push_back(file.error);
  }
  return outcome;
}

}  // namespace vkpool
