"""The FastAPI handler that one would write around sentence-transformers and logistic regression."""

import sys

import joblib
import torch
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from sentence_transformers import SentenceTransformer

folder, prompt, head_file, port = sys.argv[1:]
encoder, head, app = SentenceTransformer(folder, device="cpu"), joblib.load(head_file), FastAPI()
CORES = torch.get_num_threads()


class Question(BaseModel):
    texts: list[str]


def answer(question: Question, threads: int) -> dict:
    if torch.get_num_threads() != threads:
        torch.set_num_threads(threads)
    found = head.predict_proba(encoder.encode(question.texts, prompt=prompt))
    return {"predictions": [{"label": head.classes_[p.argmax()], "p": p.tolist()} for p in found]}


@app.post("/def")
def in_threads(question: Question) -> dict:
    return answer(question, CORES)


@app.post("/async")
async def one_at_a_time(question: Question) -> dict:
    return answer(question, CORES)


@app.post("/def-one-thread")
def in_threads_of_one_core(question: Question) -> dict:
    return answer(question, 1)


if __name__ == "__main__":
    uvicorn.run(app, port=int(port), log_level="warning")
