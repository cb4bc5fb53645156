#include "exporter.hpp"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ptrkind/testing/driver.hpp>

namespace ptrkind::testing::detail {
namespace {

struct Request {
  std::size_t size;
  std::int64_t device;
};

template <class Message>
bool send_message(int socket, const Message &message) {
  return TEMP_FAILURE_RETRY(send(socket, &message, sizeof message, MSG_NOSIGNAL)) == sizeof message;
}

template <class Message>
bool receive_message(int socket, Message &message) {
  return TEMP_FAILURE_RETRY(recv(socket, &message, sizeof message, 0)) == sizeof message;
}

[[noreturn]] void serve(int socket, const Exporter::Work &work) {
  try {
    Request request{};
    while (receive_message(socket, request)) {
      send_message(socket, work(request.size, static_cast<int>(request.device)));
    }
  } catch (const std::exception &) {
    _exit(1);
  }
  _exit(0);
}

}  // namespace

Exporter::Exporter(const Work &work) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  child_ = fork();
  if (child_ == 0) {
    close(ends[0]);
    serve(ends[1], work);
  }
  close(ends[1]);
  socket_ = ends[0];
}

Exporter::~Exporter() {
  shutdown(socket_, SHUT_RDWR);
  close(socket_);
  if (child_ > 0) waitpid(child_, nullptr, 0);
}

IpcHandle Exporter::request(std::size_t size, int device) {
  const std::lock_guard lock(mutex_);
  IpcHandle handle{};
  if (!send_message(socket_, Request{size, device}) || !receive_message(socket_, handle)) {
    throw Unsupported("a second process could not export device memory");
  }
  return handle;
}

}  // namespace ptrkind::testing::detail
