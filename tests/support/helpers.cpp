#include "support/helpers.h"

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>

#include "core/error.h"
#include "core/path.h"
#include "core/text.h"
#include "policy/registry.h"
#include "support/program.h"

namespace vkpool::test {
namespace {

std::string alloc_event(std::string_view word) {
  std::string extra;
  if (const size_t hash = word.find('#'); hash != std::string_view::npos) {
    extra += fmt::format(R"(,"tag":"{}")", word.substr(hash + 1));
    word = word.substr(0, hash);
  }
  if (remove_suffix(word, "!")) extra += R"(,"separate":true)";
  const auto parts = split(word, "=@");
  if (parts.size() > 2) extra += fmt::format(R"(,"alignment":{})", parts[2]);
  const bool shaped = parts[1].find('x') != std::string_view::npos;
  return fmt::format(R"({{"op":"alloc","id":"{}",{}{}}})", parts[0],
                     shaped ? fmt::format(R"("shape":[{}])", replace_all(parts[1], "x", ","))
                            : fmt::format(R"("size":{})", parse_size(parts[1])),
                     extra);
}

}  // namespace

void report_skip(const std::string& reason) { std::printf("SKIPPED: %s\n", reason.c_str()); }

void check_has(std::string_view text, std::string_view part, bool expected, const char* file,
               int line) {
  INFO(std::string(file), ":", line, ": looking for <", part, "> in <", text.substr(0, 6000), ">");
  CHECK_EQ(text.find(part) != std::string_view::npos, expected);
}

std::string source_path(std::string_view relative) {
  return fmt::format("{}/{}", VKPOOL_SOURCE_DIR, relative);
}

std::string read_file(const std::string& path) {
  std::ostringstream contents;
  contents << std::ifstream(Path(path).c_str(), std::ios::binary).rdbuf();
  return contents.str();
}

TempDir::TempDir() {
  // Under Wine, the shell that a test starts must know the folder by the same name.
  const std::string parent = kIsWindows ? "/tmp" : std::filesystem::temp_directory_path().string();
  do {
    path_ = fmt::format("{}/vkpool-test-{:08x}", parent, std::random_device()());
  } while (!std::filesystem::create_directory(path_));
}

TempDir::~TempDir() {
  // Under Wine, remove_all would delete what a link points to, and hangs on a FIFO.
  if (kIsWindows) {
    exit_code_of(fmt::format("rm -rf '{}'", path_));
  } else {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
}

std::string TempDir::write(std::string_view name, std::string_view contents) const {
  const Path file = path(name);
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file.c_str(), std::ios::binary) << contents;
  return path(name);
}

Trace load_text(std::string_view text, const LoadOptions& options) {
  return load_trace(TempDir().write("t.json", text), options);
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  } catch (const DeviceError& error) {
    return error.what();
  }
  return "no error";
}

std::string events(std::string_view script) {
  std::string lines;
  int marks = 0;
  for (std::string_view word : split(script, " \n")) {
    if (word == "|") {
      lines += fmt::format(R"({{"op":"mark","name":"step {}"}})", marks++);
    } else if (word == "clear") {
      lines += R"({"op":"clear"})";
    } else if (remove_prefix(word, "-")) {
      lines += fmt::format(R"({{"op":"return","id":"{}"}})", word);
    } else if (remove_prefix(word, "+")) {
      std::vector<std::string> uses;
      for (const std::string_view id : split(word, ","))
        uses.push_back(fmt::format(R"({{"op":"use","id":"{}","together":{}}})", id, !uses.empty()));
      lines += join(uses, "\n");
    } else {
      lines += alloc_event(word);
    }
    lines += '\n';
  }
  return lines;
}

Result simulate(std::string_view script, std::string_view policy, const ReplayOptions& options,
                const DeviceInfo& device) {
  return simulate_json(events(script), policy, options, device);
}

Result simulate_json(std::string_view text, std::string_view policy, const ReplayOptions& options,
                     const DeviceInfo& device) {
  SimDevice sim(device);
  return replay(load_text(text), parse_policy(policy), sim, options);
}

}  // namespace vkpool::test
