#include "trace/input.h"

#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <span>

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/path.h"
#include "core/units.h"
#include "system/files.h"
#include "trace/raw_event.h"

namespace vkpool {

constexpr size_t kChunkBytes = 128 * kKB;

class ByteSource {
 public:
  virtual ~ByteSource() = default;
  /// Returns 0 only at the end of the input.
  virtual size_t read(std::span<char> out) = 0;
  virtual bool truncated() const { return false; }
};

namespace {

/// The file's own bytes, a chunk at a time.
class FileSource final : public ByteSource {
 public:
  FileSource(const std::string& path, Input::Progress progress)
      : file_(path == "-" ? stdin : open_to_read(path)) {
    if (file_ == nullptr) fail("cannot open it: {}", last_system_error());
    std::error_code has_no_size;
    size_ = std::filesystem::file_size(Path(path), has_no_size);
    if (!has_no_size && file_ != stdin) progress_ = std::move(progress);
  }
  FileSource(const FileSource&) = delete;
  FileSource& operator=(const FileSource&) = delete;
  ~FileSource() override {
    if (file_ != stdin) std::fclose(file_);
  }

  /// Bytes not yet taken; empty only at the end.
  std::span<char> pending() {
    if (pending_.empty()) pending_ = std::span(chunk_).first(read_file(chunk_));
    return pending_;
  }
  void take(size_t bytes) { pending_ = pending_.subspan(bytes); }

  size_t read(std::span<char> out) override {
    if (pending_.empty()) return read_file(out);
    const size_t bytes = std::min(out.size(), pending_.size());
    std::memcpy(out.data(), pending_.data(), bytes);
    take(bytes);
    return bytes;
  }

 private:
  size_t read_file(std::span<char> out) {
    // A terminal would wait for a second end of file.
    if (std::feof(file_) != 0) return 0;
    const size_t bytes = std::fread(out.data(), 1, out.size(), file_);
    if (std::ferror(file_) != 0) fail("cannot read it: {}", last_system_error());
    if (progress_) progress_(fraction(position_ += bytes, size_));
    return bytes;
  }

  std::FILE* file_;
  Input::Progress progress_;
  uint64_t size_ = 0;
  uint64_t position_ = 0;
  std::string chunk_ = std::string(kChunkBytes, '\0');
  std::span<char> pending_;
};

/// Runs a codec over a file of one or more concatenated frames.
class Decompressor : public ByteSource {
 public:
  explicit Decompressor(std::unique_ptr<FileSource> file) : file_(std::move(file)) {}

  size_t read(std::span<char> out) final {
    for (;;) {
      const std::span<char> in = file_->pending();
      if (in.empty() && between_frames_) return 0;
      const Step step = decode(in, out);
      file_->take(step.consumed);
      between_frames_ = step.frame_ended;
      if (step.produced > 0) return step.produced;
      if (in.empty()) {
        truncated_ = !between_frames_;
        return 0;
      }
    }
  }
  bool truncated() const final { return truncated_; }

 protected:
  struct Step {
    size_t consumed;
    size_t produced;
    bool frame_ended;
  };
  virtual Step decode(std::span<char> in, std::span<char> out) = 0;

 private:
  std::unique_ptr<FileSource> file_;
  bool between_frames_ = false;
  bool truncated_ = false;
};

class GzipSource final : public Decompressor {
 public:
  explicit GzipSource(std::unique_ptr<FileSource> file) : Decompressor(std::move(file)) {
    constexpr int kGzipWrapper = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kGzipWrapper) != Z_OK) throw std::bad_alloc();
  }
  ~GzipSource() override { inflateEnd(&stream_); }

 private:
  Step decode(std::span<char> in, std::span<char> out) override {
    stream_.next_in = reinterpret_cast<Bytef*>(in.data());
    stream_.avail_in = static_cast<uInt>(in.size());
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = static_cast<uInt>(out.size());
    const int code = inflate(&stream_, Z_NO_FLUSH);
    if (code != Z_OK && code != Z_BUF_ERROR && code != Z_STREAM_END) {
      fail("its gzip data is damaged ({}); copy or compress it again",
           stream_.msg != nullptr ? stream_.msg : zError(code));
    }
    if (code == Z_STREAM_END) inflateReset(&stream_);
    return {in.size() - stream_.avail_in, out.size() - stream_.avail_out, code == Z_STREAM_END};
  }

  z_stream stream_{};
};

class ZstdSource final : public Decompressor {
 public:
  using Decompressor::Decompressor;

 private:
  Step decode(std::span<char> in, std::span<char> out) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const size_t code = ZSTD_decompressStream(context_.get(), &to, &from);
    if (ZSTD_isError(code) != 0) {
      fail("its zstd data cannot be read ({}); copy or compress it again", ZSTD_getErrorName(code));
    }
    return {from.pos, to.pos, code == 0};
  }

  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

std::unique_ptr<ByteSource> open_source(const std::string& path, Input::Progress progress) {
  auto file = std::make_unique<FileSource>(path, std::move(progress));
  const std::string_view start(file->pending().data(), file->pending().size());
  if (start.starts_with("\x1f\x8b")) return std::make_unique<GzipSource>(std::move(file));
  // pzstd opens with a skippable frame.
  if (start.starts_with("\x28\xb5\x2f\xfd") || start.starts_with("\x50\x2a\x4d\x18")) {
    return std::make_unique<ZstdSource>(std::move(file));
  }
  return file;
}

}  // namespace

Input::Input(const std::string& path, uint64_t max_total_bytes, Progress progress)
    : source_(open_source(path, std::move(progress))), max_total_(max_total_bytes) {}

Input::Input(std::string_view bytes) : buffer_(bytes), end_(bytes.size()), max_total_(0) {}

Input::~Input() = default;

bool Input::extend() {
  if (fault_ahead_) std::rethrow_exception(fault_ahead_);
  is_at_end_ = !read_more();
  return !is_at_end_;
}

bool Input::read_more() {
  if (!source_) return false;
  if (begin_ > 0) std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  end_ -= begin_;
  begin_ = 0;
  if (buffer_.size() < end_ + kChunkBytes) buffer_.resize(end_ + kChunkBytes);

  const size_t bytes = source_->read(std::span(buffer_).subspan(end_, kChunkBytes));
  total_ += bytes;
  if (total_ > max_total_) {
    fail("it is larger than the limit of {} after decompression; split it, or raise --limit size",
         format_size(max_total_));
  }
  end_ += bytes;
  return bytes > 0;
}

std::string_view Input::peek(size_t bytes) {
  while (window().size() < bytes && extend()) {
  }
  return window();
}

std::string_view Input::look_ahead(size_t bytes) {
  try {
    while (!fault_ahead_ && window().size() < bytes && read_more()) {
    }
  } catch (const InputError&) {
    fault_ahead_ = std::current_exception();
  }
  return window();
}

void Input::put_back(std::string_view text) {
  const size_t missing = text.size() - std::min(text.size(), begin_);
  buffer_.insert(0, missing, ' ');
  end_ += missing;
  begin_ = begin_ + missing - text.size();
  std::ranges::copy(text, buffer_.data() + begin_);
}

std::optional<std::string_view> Input::take_line(uint64_t most_bytes) {
  size_t end = 0;
  for (;;) {
    const std::string_view window = this->window();
    end = std::find_if(window.begin() + end, window.end(),
                       [](char c) { return c == '\n' || c == '\r'; }) -
          window.begin();
    if (end > most_bytes) {
      throw LineError(lines_taken_ + 1,
                      fmt::format("the line is longer than the limit of {}; raise --limit line",
                                  format_size(most_bytes)));
    }
    if (end < window.size() || !extend()) break;
  }
  const std::string_view window = peek(end + 2);
  if (window.empty()) return std::nullopt;
  consume(std::min(window.size(), end + (window.substr(end, 2) == "\r\n" ? 2 : 1)));
  ++lines_taken_;
  return window.substr(0, end);
}

bool Input::truncated() const { return is_at_end_ && source_ && source_->truncated(); }

}  // namespace vkpool
