#include "layer/recorder.h"

#include <cstdlib>

#include "system/environment.h"
#include "system/host.h"
#include "system/platform.h"
#include "trace/recording.h"

namespace vkpool {
namespace {

/// The loader's dispatch table, which a handle shares with its children.
const void* dispatch_key(const void* handle) { return *static_cast<const void* const*>(handle); }

/// By the time that a library hears of the exit, Windows has stopped every other thread.
bool is_held_for_good(std::mutex& mutex) {
  return kIsWindows && !std::unique_lock(mutex, std::try_to_lock);
}

}  // namespace

Recorder& Recorder::get() {
  static Recorder& recorder = *new Recorder;
  return recorder;
}

Recorder::Recorder() {
  stay_loaded();
  if (environment(kStacksVariable) == "1") stacks_ = std::make_unique<Stacks>();
  most_marks_ = std::strtoull(environment(kFramesVariable).value_or("0").c_str(), nullptr, 10);
  std::atexit([] { get().end_all(); });
  on_fork([] { get().mutex_.lock(); }, [] { get().mutex_.unlock(); },
          [] {
            Recorder& child = get();
            for (auto& [identity, recording] : child.recordings_)
              child.abandoned_.emplace_back(std::move(recording))->abandoned = true;
            child.recordings_.clear();
            // Another thread may have held the old object's lock at the fork, so that object
            // is leaked.
            if (child.stacks_.release() != nullptr) child.stacks_ = std::make_unique<Stacks>();
            child.mutex_.unlock();
          });
}

void Recorder::end_all() {
  if (is_held_for_good(mutex_)) return;
  const std::lock_guard lock(mutex_);
  for (auto& [key, device] : devices_) {
    if (is_held_for_good(device->recording.mutex)) continue;
    device->record([&recording = device->recording](ResourceTracker& tracker) {
      tracker.finish();
      recording.file.end_for_good();
    });
  }
}

void Recorder::add_instance(const RecordedInstance& instance) {
  const std::lock_guard lock(mutex_);
  instances_[dispatch_key(instance.handle)] = instance;
}

RecordedInstance Recorder::instance_of(const void* handle) {
  const std::lock_guard lock(mutex_);
  return instances_.at(dispatch_key(handle));
}

void Recorder::remove_instance(const void* handle) {
  const std::lock_guard lock(mutex_);
  instances_.erase(dispatch_key(handle));
}

RecordedDevice& Recorder::add_device(VkDevice device, const VkPhysicalDeviceProperties& properties,
                                     const std::string& identity) {
  const std::lock_guard lock(mutex_);
  std::unique_ptr<Recording>& recording = recordings_[identity];
  if (!recording)
    recording =
        std::make_unique<Recording>(program_name() + " on " + properties.deviceName, most_marks_);
  RecordedDevice& added =
      *(devices_[dispatch_key(device)] = std::make_unique<RecordedDevice>(*recording));
  for (Shortcut& shortcut : shortcuts_) {
    if (shortcut.key != nullptr) continue;
    shortcut.device = &added;
    shortcut.key = dispatch_key(device);
    break;
  }
  added.record([&](ResourceTracker& /*tracker*/) {
    ++recording->devices;
    if (recording->last_destroyed) recording->last_destroyed->free_all();
    recording->last_destroyed.reset();
  });
  return added;
}

RecordedDevice& Recorder::device_of(const void* handle) {
  for (const Shortcut& shortcut : shortcuts_) {
    if (shortcut.key == dispatch_key(handle)) return *shortcut.device;
  }
  const std::lock_guard lock(mutex_);
  return *devices_.at(dispatch_key(handle));
}

void Recorder::remove_device(VkDevice device) {
  const std::lock_guard lock(mutex_);
  for (Shortcut& shortcut : shortcuts_) {
    if (shortcut.key == dispatch_key(device)) shortcut.key = nullptr;
  }
  const auto removed = std::move(devices_.extract(dispatch_key(device)).mapped());
  // The trace is whole from here, even if the process leaves by _exit.
  removed->record([&](ResourceTracker& tracker) {
    tracker.finish();
    Recording& recording = removed->recording;
    if (--recording.devices > 0) return tracker.free_all();
    recording.last_destroyed.emplace(std::move(tracker));
    recording.file.end();
  });
}

}  // namespace vkpool
