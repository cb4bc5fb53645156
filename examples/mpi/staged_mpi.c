/* Makes an MPI with no GPU support carry device buffers. Linked ahead of the MPI library, these
 * functions replace its own and reach them through the profiling interface. A host buffer is passed
 * on as it is; any other travels in a view on the host, which is filled and emptied while MPI
 * works. */
#include <mpi.h>
#include <stdio.h>

#include <ptrkind/transfer.h>

enum { PIECE_BYTES = 256 * 1024 }; /* of a reduction */

typedef struct staged {
  char *buffer; /* the first byte of the datatype's span */
  ptrkind_view view;
  ptrkind_request copy_in;
  ptrkind_request copy_back;
  char *address; /* to give to MPI */
  MPI_Aint extent;
  bool dense; /* the datatype has no gaps */
} staged;

static int report(ptrkind_status status, MPI_Comm comm) {
  if (status == PTRKIND_OK) return MPI_SUCCESS;
  fprintf(stderr, "cannot stage a buffer: %s\n", ptrkind_status_text(status));
  MPI_Comm_call_errhandler(comm, MPI_ERR_BUFFER);
  return MPI_ERR_BUFFER;
}

/* Makes room on the host for the whole span of the datatype, which must lie in one buffer and run
 * forwards. Nothing is copied yet. */
static int stage(const void *buffer, int count, MPI_Datatype type, MPI_Comm comm, staged *out) {
  const ptrkind_place cpu = {PTRKIND_BACKEND_HOST, 0};
  MPI_Aint first = 0;
  MPI_Aint true_extent = 0;
  int size = 0;
  MPI_Type_size(type, &size);
  MPI_Type_get_extent(type, &first, &out->extent);
  MPI_Type_get_true_extent(type, &first, &true_extent);
  if (count < 0 || out->extent < 0) return report(PTRKIND_ERROR_INVALID_ARGUMENT, comm);
  const size_t span = count == 0 ? 0 : (size_t)((count - 1) * out->extent + true_extent);

  out->dense = size == out->extent && size == true_extent;
  out->buffer = (char *)((uintptr_t)buffer + (uintptr_t)first);
  const ptrkind_status status = ptrkind_make_available(out->buffer, span, cpu, PTRKIND_USE_WRITE,
                                                       ptrkind_default_policy(), &out->view);
  out->address = (char *)((uintptr_t)out->view.data - (uintptr_t)first);
  return report(status, comm);
}

static void unstage(staged *each) {
  ptrkind_copy_abandon(&each->copy_in); /* only after an error is anything still under way */
  ptrkind_copy_abandon(&each->copy_back);
  ptrkind_view_release(&each->view);
}

/* Waits for the last copy in that direction, and starts the next, of `size` bytes or the rest. */
static int start_copy(staged *each, bool back, size_t offset, size_t size, MPI_Comm comm) {
  ptrkind_request *request = back ? &each->copy_back : &each->copy_in;
  ptrkind_status status = ptrkind_copy_wait(request);
  if (status == PTRKIND_OK && !each->view.aliases && offset < each->view.size) {
    char *there = each->buffer + offset;
    char *here = (char *)each->view.data + offset;
    if (size > each->view.size - offset) size = each->view.size - offset;
    status = ptrkind_copy_start(back ? there : here, back ? here : there, size, NULL, request);
  }
  return report(status, comm);
}

/* A message may be shorter than its buffer, whose rest must stay as it is. */
static int start_copy_of_message(staged *receive, const MPI_Status *status, MPI_Comm comm) {
  MPI_Count received = (MPI_Count)receive->view.size;
  if (receive->dense) MPI_Get_elements_x(status, MPI_BYTE, &received);
  return start_copy(receive, true, 0, (size_t)received, comm);
}

/* The incoming message arrives while the outgoing one is staged, and goes to its device while the
 * outgoing one is sent. */
int MPI_Sendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                 void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
                 MPI_Comm comm, MPI_Status *status) {
  staged send = {0};
  staged receive = {0};
  MPI_Request sending = MPI_REQUEST_NULL;
  MPI_Request receiving = MPI_REQUEST_NULL;
  bool is_posted = false;
  int has_arrived = 0;
  MPI_Status own_status;
  if (status == MPI_STATUS_IGNORE) status = &own_status;

  int error = stage(sendbuf, sendcount, sendtype, comm, &send);
  if (!error) error = stage(recvbuf, recvcount, recvtype, comm, &receive);
  if (!error) error = start_copy(&send, false, 0, SIZE_MAX, comm);
  /* Gaps are written back with the rest, so they have to be read first. */
  if (!error && !receive.dense) error = start_copy(&receive, false, 0, SIZE_MAX, comm);
  if (!error) error = report(ptrkind_copy_wait(&receive.copy_in), comm);
  if (!error) {
    error = PMPI_Irecv(receive.address, recvcount, recvtype, source, recvtag, comm, &receiving);
  }
  while (!error && !(is_posted && has_arrived)) {
    if (!is_posted) {
      error = report(ptrkind_copy_test(&send.copy_in, &is_posted), comm);
      if (!error && is_posted) {
        error = PMPI_Isend(send.address, sendcount, sendtype, dest, sendtag, comm, &sending);
      }
    }
    if (!error && !has_arrived) {
      error = PMPI_Test(&receiving, &has_arrived, status);
      if (!error && has_arrived) error = start_copy_of_message(&receive, status, comm);
    }
  }
  /* MPI must be done with the views before they go, after an error too. */
  if (receiving != MPI_REQUEST_NULL) PMPI_Cancel(&receiving);
  PMPI_Wait(&receiving, MPI_STATUS_IGNORE);
  const int sent = PMPI_Wait(&sending, MPI_STATUS_IGNORE);
  if (!error) error = sent;
  if (!error) error = report(ptrkind_copy_wait(&receive.copy_back), comm);
  unstage(&send);
  unstage(&receive);
  return error;
}

/* The reduction runs on the CPU, so it needs staging even where the network does not. While one
 * piece is reduced, the next is fetched and the last is put back. Every rank cuts the same pieces,
 * whatever its memory. */
int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
  const bool in_place = sendbuf == MPI_IN_PLACE;
  staged send = {0};
  staged result = {0};
  staged *input = in_place ? &result : &send;

  int error = stage(recvbuf, count, datatype, comm, &result);
  if (!error && !in_place) error = stage(sendbuf, count, datatype, comm, &send);
  if (!error && !in_place && !result.dense) error = start_copy(&result, false, 0, SIZE_MAX, comm);
  if (!error) error = report(ptrkind_copy_wait(&result.copy_in), comm);

  const bool in_pieces = result.dense && result.extent > 0 && result.extent <= PIECE_BYTES;
  const int piece = in_pieces ? (int)(PIECE_BYTES / result.extent) : count;
  const size_t bytes = in_pieces ? (size_t)(piece * result.extent) : result.view.size;
  if (!error) error = start_copy(input, false, 0, bytes, comm);
  size_t offset = 0;
  for (int left = count; left > 0 && !error; left -= piece, offset += bytes) {
    error = start_copy(input, false, offset + bytes, bytes, comm);
    if (!error) {
      error =
          PMPI_Allreduce(in_place ? MPI_IN_PLACE : send.address + offset, result.address + offset,
                         left < piece ? left : piece, datatype, op, comm);
    }
    if (!error) error = start_copy(&result, true, offset, bytes, comm);
  }
  if (!error) error = report(ptrkind_copy_wait(&result.copy_back), comm);
  unstage(&send);
  unstage(&result);
  return error;
}
