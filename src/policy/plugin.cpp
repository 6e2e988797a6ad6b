#include "policy/plugin.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/text.h"
#include "system/shared_library.h"

namespace vkpool {
namespace {

class PluginPool final : public Policy {
 public:
  PluginPool(const vkpool_policy_v1& table, Backing& backing, const std::string& settings)
      : table_(table), backing_(backing) {
    const DeviceLimits& limits = backing.limits();
    const MemoryUse use = backing.memory_use();
    host_ = {sizeof(vkpool_host),
             this,
             limits.max_allocation_count,
             limits.max_allocation_size,
             limits.granularity,
             limits.atom_size,
             use.heap_size,
             use.budget,
             acquire,
             release,
             set_error,
             sizeof(vkpool_placement)};
    created_ = table.create(&host_, settings.c_str(), &instance_) == VKPOOL_OK;
  }
  PluginPool(const PluginPool&) = delete;
  PluginPool& operator=(const PluginPool&) = delete;
  ~PluginPool() override {
    closing_ = true;
    if (created_) table_.destroy(instance_);
  }

  std::optional<Placement> allocate(const Request& request) override {
    if (!created_) {
      // If a limit refused the plugin a block, that reason says more than the plugin's own message.
      if (!refused_)
        backing_.refuse("the plugin's create() failed" + (error_.empty() ? "" : ": " + error_));
      return std::nullopt;
    }
    const uint32_t flags = (request.separate ? VKPOOL_REQUEST_SEPARATE : 0) |
                           (request.optimal_image ? VKPOOL_REQUEST_OPTIMAL_IMAGE : 0);
    const vkpool_request asked{sizeof(vkpool_request), flags,       request.size,
                               request.alignment,      request.key, request.stream,
                               request.memory_type};
    // The block starts as `kNone`, so that a placement that the plugin leaves unset is caught.
    vkpool_placement placement{.block = kNone};
    error_.clear();
    if (table_.allocate(instance_, &asked, &placement) == VKPOOL_OK)
      return Placement{placement.block, placement.offset, placement.token};
    if (!error_.empty()) backing_.refuse(error_);
    return std::nullopt;
  }

  void deallocate(const Placement& placement) override {
    const vkpool_placement returned{placement.offset, placement.token, placement.block};
    table_.deallocate(instance_, &returned);
  }

  void clear() override {
    if (created_ && table_.clear != nullptr) table_.clear(instance_);
  }

 private:
  static int32_t acquire(void* context, uint64_t size, uint32_t* block) {
    auto& self = *static_cast<PluginPool*>(context);
    const auto acquired = self.closing_ ? std::nullopt : self.backing_.acquire(size);
    if (acquired) *block = *acquired;
    self.refused_ = !acquired;
    return acquired ? VKPOOL_OK : VKPOOL_FAILED;
  }
  static void release(void* context, uint32_t block) {
    auto& self = *static_cast<PluginPool*>(context);
    if (!self.closing_) self.backing_.release(block);
  }
  static void set_error(void* context, const char* message) {
    static_cast<PluginPool*>(context)->error_ = message != nullptr ? message : "";
  }

  const vkpool_policy_v1& table_;
  Backing& backing_;
  vkpool_host host_{};
  void* instance_ = nullptr;
  std::string error_;
  bool created_ = false;
  bool refused_ = false;
  bool closing_ = false;
};

}  // namespace

PluginSettings split_plugin_settings(std::string_view settings) {
  PluginSettings parts;
  for (const std::string_view setting : split_settings(settings)) {
    const size_t equals = setting.find('=');
    if (equals != std::string_view::npos && parts.path.empty() &&
        to_lower(trim(setting.substr(0, equals))) == "path") {
      parts.path = trim(setting.substr(equals + 1));
    } else {
      parts.others.emplace_back(setting);
    }
  }
  return parts;
}

Plugin::Plugin(std::string_view settings) {
  const PluginSettings parts = split_plugin_settings(settings);
  if (parts.path.empty()) fail("a plugin needs its file: -p plugin:path=libmine.so");
  path_ = parts.path;
  settings_ = join(parts.others, ",");
  try {
    load();
    check_table();
    read_options();
  } catch (const InputError& error) {
    fail("plugin {}: {}", quote(path_), error.what());
  }
}

Plugin::Plugin(const vkpool_policy_v1& table, std::string_view settings)
    : path_("own_policy"), settings_(settings), table_(&table) {
  check_table();
  read_options();
}

void Plugin::load() {
  const SharedLibrary library(path_);
  const auto entry =
      reinterpret_cast<decltype(&vkpool_plugin_v1)>(library.find("vkpool_plugin_v1"));
  if (entry == nullptr) {
    constexpr int kVersionsTried = 100;
    for (int version = 0; version < kVersionsTried; ++version) {
      if (library.find(fmt::format("vkpool_plugin_v{}", version)) != nullptr)
        fail(
            "it is built for plugin ABI version {}, and this vkpool has version 1; build it with "
            "this vkpool's plugin.h",
            version);
    }
    fail(
        "it does not export vkpool_plugin_v1; define that function after including "
        "<vkpool/plugin.h>");
  }
  table_ = entry();
  if (table_ == nullptr) fail("vkpool_plugin_v1() gave a null table");
}

void Plugin::check_table() const {
  if (table_->struct_size < sizeof(vkpool_policy_v1)) {
    fail(
        "its table's struct_size is {}, and ABI version 1 needs {}; set it to "
        "sizeof(vkpool_policy_v1)",
        table_->struct_size, sizeof(vkpool_policy_v1));
  }
  if (const uint32_t unknown =
          table_->flags & ~(VKPOOL_POLICY_HANDLES_GRANULARITY | VKPOOL_POLICY_INDEPENDENT);
      unknown != 0) {
    fail("its table has the flags {:#x}, which this vkpool does not know; upgrade vkpool", unknown);
  }
  for (const auto& [name, present] : {std::pair("create", table_->create != nullptr),
                                      {"allocate", table_->allocate != nullptr},
                                      {"deallocate", table_->deallocate != nullptr},
                                      {"destroy", table_->destroy != nullptr}}) {
    if (!present) fail("its table has no {}()", name);
  }
}

void Plugin::read_options() {
  constexpr std::array kTypes{OptionType::size, OptionType::count, OptionType::flag,
                              OptionType::text};
  for (const vkpool_option* option = table_->options; option != nullptr && option->name != nullptr;
       ++option) {
    if (option->type >= kTypes.size() || option->default_value == nullptr)
      fail("its option {} needs a VKPOOL_OPTION_ type and a default", quote(option->name));
    options_.push_back({option->name, kTypes.at(option->type), option->default_value,
                        option->help != nullptr ? option->help : "", 0,
                        option->range != nullptr ? option->range : ""});
  }
}

std::string Plugin::plain_settings() const {
  if (table_->options == nullptr) return settings_;
  const Options options(options_, settings_);
  std::vector<std::string> plain;
  for (const OptionSpec& spec : options_) {
    plain.push_back(
        fmt::format("{}={}", spec.name,
                    spec.type == OptionType::text
                        ? options.text(spec.name)
                        : std::to_string(options.optional_size(spec.name).value_or(0))));
  }
  return join(plain, ",");
}

PolicyFactory Plugin::configure() const try {
  return {.create =
              [table = table_, settings = plain_settings()](Backing& backing) {
                return std::make_unique<PluginPool>(*table, backing, settings);
              },
          .handles_granularity = (table_->flags & VKPOOL_POLICY_HANDLES_GRANULARITY) != 0,
          .version = name(),
          .serial = (table_->flags & VKPOOL_POLICY_INDEPENDENT) == 0};
} catch (const InputError& error) {
  fail("plugin {}: {}", quote(path_), error.what());
}

}  // namespace vkpool
