package bugs;

import io.reactivex.Observable;
import io.reactivex.Observer;
import io.reactivex.disposables.Disposable;
import io.reactivex.subjects.PublishSubject;

/** Publishes prices through a replay of one. A view that has long been closed still has its Disposable. */
class RxReplay extends Driver {
    static final PublishSubject<Price> FEED = PublishSubject.create();
    static final Observable<Price> LATEST = FEED.replay(1).autoConnect(0);
    static final View VIEW = new View();

    static class Price {
        final long[] depth = new long[100];
    }

    static class View implements Observer<Price> {
        Disposable subscription;

        public void onSubscribe(Disposable subscription) {
            this.subscription = subscription;
        }

        public void onNext(Price price) {}

        public void onError(Throwable error) {}

        public void onComplete() {}
    }

    RxReplay() {
        LATEST.subscribe(VIEW);
        FEED.onNext(new Price());
        VIEW.subscription.dispose();
    }

    void request(int number) {
        FEED.onNext(new Price());
    }
}
